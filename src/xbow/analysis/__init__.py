"""What is done with bags and codebooks once they exist: scoring, inspecting and fusing views."""
