"""Criteria and overlays in, a RecipeResult out."""
