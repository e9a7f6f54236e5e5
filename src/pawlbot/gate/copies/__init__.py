"""Finding copied code in any language, and telling a copy that should block from one made on purpose."""
