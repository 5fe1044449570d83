"""What a failure says about its place in the model, before anything is cut."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from zoo_checker.errors import IreeFailure, NotChecked
from zoo_checker.execution.layers import LayerErrors, measure_layers
from zoo_checker.frontends.model import Piece
from zoo_checker.frontends.onnx.cutting import Cutter
from zoo_checker.frontends.onnx.model import Graph
from zoo_checker.triage.lab import Examined, Lab
from zoo_checker.triage.origins import Origin, lines_in, origins_of
from zoo_checker.triage.shrinking import Nodes
from zoo_checker.triage.small_forms import Dispatch, failing_dispatch

logger = logging.getLogger(__name__)

# How many of the nodes that feed a suspect are tried along with it.
_CONTEXTS = (0, 8, 64)


@dataclass
class Clues:
    dispatch: Dispatch | None = None
    layers: LayerErrors | None = None
    why_no_layers: str | None = None
    # Where the fault is thought to be: the error's location, the dispatch's, or the wrong layer.
    origins: list[Origin] = field(default_factory=list)
    wrong_piece: Piece | None = None

    def suspects(self, cutter: Cutter) -> Iterator[Nodes]:
        """Yields the sets of nodes that are likeliest to fail alike, the smallest first."""
        nodes = [origin.node for origin in self.origins if origin.node is not None]
        if piece := self.wrong_piece:
            nodes = sorted(set(cutter.nodes).intersection(piece.nodes))
            yield tuple(nodes[-1:])
        for context in _CONTEXTS if nodes else ():
            yield tuple(sorted([*nodes, *islice(cutter.ancestors(nodes), context)]))


def gather_clues(lab: Lab, whole: Examined) -> Clues:
    """Takes one more compilation for a wrong answer, and one of a dispatch where that fails."""
    clues, finding = Clues(), whole.finding
    if mismatch := whole.result.mismatch:
        try:
            if isinstance(whole.prepared.model, Graph):
                logger.info("Compiling it with its inner values shown")
                clues.layers = measure_layers(whole.prepared, mismatch)
        except (IreeFailure, NotChecked) as problem:
            clues.why_no_layers = getattr(problem, "message", str(problem))
        piece = (clues.layers and clues.layers.piece) or (finding.wrong_piece if finding else None)
        clues.wrong_piece = piece
        clues.origins = [Origin(piece.nodes[-1], piece.operator, piece.name)] if piece else []
    elif dispatch := failing_dispatch(lab, whole):
        clues.dispatch, clues.origins = dispatch, list(dispatch.origins)
    else:
        log = "\n".join(whole.bench.log)
        clues.origins = origins_of(
            whole, lines_in(log, whole, followed_by=": (?:error|[A-Z_]+;)")[:1]
        )
    return clues
