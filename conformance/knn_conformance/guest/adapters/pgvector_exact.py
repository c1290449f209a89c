"""pgvector with no index on the vectors, for which it promises perfect recall."""

from pgvector_table import CONVENTIONS, VectorTable

KNNCHECK = CONVENTIONS
Index = VectorTable
