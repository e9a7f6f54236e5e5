"""`large-binary`: a file that no one can review, and that every clone will carry."""

from collections.abc import Iterator

from pawlbot.results.review import ReviewFinding
from pawlbot.review.context import Review
from pawlbot.review.findings import Location, Wording, finding, listed

_MEGABYTE = 1_000_000


def findings(review: Review) -> Iterator[ReviewFinding]:
    known = {entry.blob for entry in review.change.base.tree.values()}  # a move or a copy adds nothing to a clone
    blobs = {
        patch.path: entry.blob
        for patch in review.patches
        if not patch.hunks and (entry := patch.file.head) and entry.is_file and entry.blob not in known
    }
    sizes = review.change.repository.blob_sizes(blobs.values())
    if large := sorted((path for path in blobs if sizes[blobs[path]] > _MEGABYTE), key=lambda p: -sizes[blobs[p]]):
        files = listed([f"`{path}` ({sizes[blobs[path]] / _MEGABYTE:,.1f} MB)" for path in large], 3)
        wording = Wording(
            f"The change commits binary data: {files}.",
            "Every clone will carry it, even after it is deleted.",
            "Shrink it, or keep it in Git LFS or elsewhere.",
        )
        yield finding("large-binary", large[0], Location(large[0]), wording)
