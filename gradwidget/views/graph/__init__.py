"""A flat graph becomes pictures: wiring, then fold, then scenes, then layout or dot."""
