"""Ranking and selecting the columns of a table whose rows are crops of source images."""

from ._bootstrap import RankStability, bootstrap_ranking
from ._contrastive import ContrastiveStatSelector
from ._forward import ForwardStatSelector
from ._loss import LiftedStructureLoss, NeighborLoss
from ._refit import fewest_within_one_se
from ._score import embedding_scorer, retrieval_score
from ._shap_ranker import ShapRanker
from ._siblings import Siblings as Siblings
from ._split import TextureKFold

__all__ = [
    "ContrastiveStatSelector",
    "ForwardStatSelector",
    "LiftedStructureLoss",
    "NeighborLoss",
    "RankStability",
    "ShapRanker",
    "TextureKFold",
    "bootstrap_ranking",
    "embedding_scorer",
    "fewest_within_one_se",
    "retrieval_score",
]
