"""The papers' experiments, composed from the public API. Their results are DataFrames."""

from ._ablation import AblationResult, ablation_study
from ._depletion import DepletionResult, depletion_study
from ._ranking import RankingResult, ranking_study
from ._segmentation import SegmentationResult, segmentation_study
from ._segmentation import check_analyses as check_analyses
from ._selection_curve import SmallestSetResult, selection_curve, smallest_matching_set

__all__ = [
    "AblationResult",
    "DepletionResult",
    "RankingResult",
    "SegmentationResult",
    "SmallestSetResult",
    "ablation_study",
    "depletion_study",
    "ranking_study",
    "segmentation_study",
    "selection_curve",
    "smallest_matching_set",
]
