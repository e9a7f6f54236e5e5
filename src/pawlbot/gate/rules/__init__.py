"""The rules of the gate that serve every language. `config/rules.py` lists them."""
