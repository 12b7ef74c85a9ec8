from collections.abc import Callable

from kdecore._native.arrays import Array, Floats

FINE_BINS_PER_BANDWIDTH: int
FIRST_TRIAL: float
FLOOR_STEPS: float
HEAP_EVIDENCE: float
INTEGRATION_POINTS: int
IQR_OF_NORMAL: float
MAX_STEPS: int
MAX_TINY_SPREAD: float
MIN_HEAP_ROWS: int
MIN_HEAP_VALUES: int
MIN_ROUGHNESS: float
NARROWEST: float
OVERSMOOTHED: float
SMALL_SAMPLE: int
STRIDE: float
TABLE_LAGS: int
TABLE_RATIO: int
TABLE_STEPS: int
TINY_SAMPLE: int

def ramp(value: float, low: float, high: float) -> float: ...
def pilot_bandwidth(n: float, k: int, next_roughness: float, d: int) -> float: ...
def narrowest_served(h: float, unit: float, n: float) -> float: ...
def smoothed_lags(
    x: Floats, weights: Floats | None, step: float, basis: Floats, self_pair: Floats, out: Floats
) -> None: ...
def heap_excesses(counts: Floats, evidence: float, out: Floats) -> None: ...
def rounding_grid(
    values: Floats, counts: Floats, gaps: Floats, order: Array
) -> tuple[float, float]: ...
def solve(
    update: Callable[[float], float], n: float, scale: float, start: float, floor: float
) -> float: ...

class Tools:
    def __init__(
        self,
        basis: Floats,
        self_pair: Floats,
        prefilter: Floats,
        derivatives: Floats,
        normal_height: float,
        plan: Floats,
        offsets: Floats,
        difference_variance: float,
    ) -> None: ...
    def choose_for_plain(
        self, x: Floats, may_be_tied: bool
    ) -> tuple[float, int, float, float] | None: ...
    def choose_for_groups(
        self, x: Floats, starts: Array, groups: Array, may_be_tied: bool, out: Floats
    ) -> None: ...

class Column:
    def __init__(
        self,
        tools: Tools,
        x: Floats,
        weights: Floats | None,
        total: float,
        n: float,
        unit: float,
        flat: float,
        source: object,
        is_exact: bool,
    ) -> None: ...
    def roughness(self, k: int, g: float) -> float: ...
    def two_stage_roughness(self, k: int, scale: float) -> float: ...
    def sheather_jones_direct(self, scale: float) -> float: ...
    def sheather_jones(self, scale: float, floor: float) -> float: ...
    def improved_sheather_jones(self, scale: float, floor: float) -> float: ...
    def find_bursts(
        self, median: float, finest: float, multiplicity: float
    ) -> tuple[float, float]: ...
    def choose_default(
        self, scale: float, sd: float, floor: float, resolved: float, repeats: float
    ) -> tuple[float, int, float]: ...
