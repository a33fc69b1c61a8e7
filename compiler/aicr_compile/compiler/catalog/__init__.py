"""The catalog as typed values, and the template language of its pieces."""
