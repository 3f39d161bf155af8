"""Draw speed ratios: python chart.py FILE 'title;over openXBOW;over the peer'..."""

import sys

from matplotlib.figure import Figure


def main(path: str, *rows: str) -> None:
    titles, *ratios = zip(*(row.split(";") for row in rows), strict=True)
    figure = Figure((7.5, 0.45 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    for shift, label, values in zip((-0.2, 0.2), ("openXBOW", "an expert's script"), ratios, strict=True):
        places, numbers = zip(*((place + shift, float(v)) for place, v in enumerate(values) if v), strict=True)
        bars = axes.barh(places, [number - 1 for number in numbers], 0.38, left=1, label=label)
        axes.bar_label(bars, [f"{number:g}x" for number in numbers], padding=3, fontsize=8)
    axes.set(xscale="log", xlabel="Their time divided by xbow's", yticks=range(len(rows)), yticklabels=titles)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(x=0.1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main(*sys.argv[1:])
