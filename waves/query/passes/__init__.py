"""The compiler's passes: each is a function from a tree to a tree, in a file of its own."""
