"""sqlite-vec with the filter on a joined table, which SQLite applies after the k nearest are chosen."""

import sqlite_vec_table

KNNCHECK = sqlite_vec_table.KNNCHECK


class Index(sqlite_vec_table.Index):
    def __init__(self, dimensions, metric):
        super().__init__(dimensions, metric)
        self.db.execute("CREATE TABLE labels (id integer primary key, tag integer)")

    def _write(self, sql, ids, x, tags):
        super()._write(sql, ids, x, tags)
        self.db.executemany(
            "REPLACE INTO labels VALUES (?, ?)", zip(ids.tolist(), tags.tolist(), strict=True)
        )

    def select(self, tags):
        condition = "" if tags is None else f"AND labels.tag IN ({tags})"
        joined = "items JOIN labels USING (id)"
        return f"SELECT id, distance FROM {joined} WHERE x MATCH ? AND k = ? {condition} ORDER BY distance"
