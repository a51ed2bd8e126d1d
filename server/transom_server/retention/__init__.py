"""What may be kept, for how long, and what a restore may bring back."""
