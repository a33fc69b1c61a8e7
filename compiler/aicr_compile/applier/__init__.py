"""Creates a bundle's objects, waits, saves evidence and tears down."""
