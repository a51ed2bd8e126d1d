"""Face recognition at doorways from commodity depth cameras."""
