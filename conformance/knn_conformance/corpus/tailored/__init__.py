"""Cases that are made for a claim when it is judged. docs/tailored.md describes them."""
