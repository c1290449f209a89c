"""An id map over inverted lists. The map takes a removal to renumber the rows, and the lists do not."""

import faiss
import faiss_ivf
from faiss_common import DECLARATION, FaissIndex

KNNCHECK = DECLARATION


class Index(FaissIndex):
    factory, parameters = faiss_ivf.Index.factory, faiss_ivf.Index.parameters

    def __init__(self, dimensions, metric):
        super().__init__(dimensions, metric)
        faiss_ivf.train(self.index)
        self.index = faiss.IndexIDMap(self.index)

    def remove(self, ids):
        self.index.remove_ids(ids)
