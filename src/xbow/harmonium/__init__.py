"""The max-margin harmonium: its model, training, files and estimator."""
