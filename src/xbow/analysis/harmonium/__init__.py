"""Training and applying the max-margin harmonium. xbow.network defines the model."""
