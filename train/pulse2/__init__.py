"""The family of builtin-2: its networks, and the recipe that trains them."""
