"""The ledger: the record of every measurement that explore rounds took."""
