"""The commands' edge: arguments in, text and an exit status out."""
