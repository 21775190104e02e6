from automation.models.analyses import Analysis, RoundSource, Run, SavedCuts, figures_of, restore
from automation.models.jobs import Heartbeat, Job
from automation.models.pairs import Embedding, Exclusion, Matcher, Pair, PairScore, Sample

__all__ = [
    "Analysis",
    "Embedding",
    "Exclusion",
    "Heartbeat",
    "Job",
    "Matcher",
    "Pair",
    "PairScore",
    "RoundSource",
    "Run",
    "Sample",
    "SavedCuts",
    "figures_of",
    "restore",
]
