"""Numbers as sentences, tables and charts. No Django."""
