"""What is done with bags and codebooks once they exist: scoring, predicting and inspecting."""
