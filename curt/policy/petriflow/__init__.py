"""PetriFlow's `.rules` files."""
