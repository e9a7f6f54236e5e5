"""The rules of the gate that judge only Python."""
