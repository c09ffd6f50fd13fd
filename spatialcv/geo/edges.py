"""Edge-to-edge distance between lines and polygons on the globe.

Edges are straight in longitude and latitude, as maps draw them. Once they are cut into short
segments, the shortest link between two shapes runs from a vertex of one to a segment of the
other, and both lie close to the nearest pair of vertices.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from spatialcv._common import Array
from spatialcv.geo.longitudes import densify, outlines
from spatialcv.geo.pairs import pairs_within
from spatialcv.geo.space import Space

_LONGEST_SEGMENT_DEGREES = 0.2


@dataclass(frozen=True)
class _Vertices:
    space: Space
    row: Array
    #: The neighbours along the outline; a vertex at an end is its own neighbour.
    before: Array
    after: Array

    @classmethod
    def of(cls, rows: Space) -> "_Vertices":
        paths, owner = outlines(rows.geometry)
        typical = shapely.length(paths).sum() / shapely.get_num_coordinates(paths).sum()
        longest = min(_LONGEST_SEGMENT_DEGREES, 4 * typical or np.inf)
        xy, path = shapely.get_coordinates(densify(paths, longest), return_index=True)
        joined, index = path[1:] == path[:-1], np.arange(len(xy))
        before, after = index - np.r_[False, joined], index + np.r_[joined, False]
        return cls(Space(xy[:, 0], xy[:, 1], rows.metric), owner[path], before, after)

    @property
    def longest_segment(self) -> float:
        points = self.space.embedded
        return float(np.linalg.norm(points[self.after] - points, axis=1).max())

    def distance_to_segments(self, vertex: Array, source: Space) -> Array:
        """From each point of ``source`` to the two segments that meet at its ``vertex``."""
        x, y, points = self.space.x, self.space.y, self.space.embedded
        offset = source.embedded - points[vertex]
        distances = []
        for end in (self.before[vertex], self.after[vertex]):
            along = points[end] - points[vertex]
            share = (offset * along).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-30)
            share = share.clip(0, 1)
            foot = (a[vertex] + share * (a[end] - a[vertex]) for a in (x, y))
            distances.append(source.metric.between(source.x, source.y, *foot))
        return np.minimum(*distances)


def nearest_edge(rows: Space, targets: Space, limit: float) -> Array:
    """The distance from each row to the nearest target; beyond ``limit`` it may be infinite."""
    distance = np.full(len(rows), np.inf)
    distance[targets.shape_tree.query(rows.geometry, predicate="intersects")[0]] = 0
    apart = np.flatnonzero(distance)
    if len(apart):
        ours, theirs = _Vertices.of(rows.take(apart)), _Vertices.of(targets)
        distance[apart] = _nearest_outline(ours, theirs, len(apart), limit)
    return distance


def _nearest_outline(ours: _Vertices, theirs: _Vertices, n_rows: int, limit: float) -> Array:
    metric, tree = ours.space.metric, theirs.space.tree
    half_segment = 0.55 * max(ours.longest_segment, theirs.longest_segment)

    def search_radius(distance: Array | float) -> Array:
        return np.hypot(metric.chord_range(distance)[1], half_segment)

    chord, closest = tree.query(ours.space.embedded, distance_upper_bound=search_radius(limit))
    shortest = np.full(n_rows, np.inf)
    np.minimum.at(shortest, ours.row, chord)
    leading = np.flatnonzero(np.isfinite(chord) & (chord == shortest[ours.row]))
    distance = np.full(n_rows, np.inf)
    here, there = ours.space.take(leading), theirs.space.take(closest[leading])
    distance[ours.row[leading]] = metric.between(here.x, here.y, there.x, there.y)

    radius = search_radius(np.minimum(distance, limit))[ours.row]
    asked = np.flatnonzero(chord <= radius)
    found, other = pairs_within(tree, ours.space.embedded[asked], radius[asked])
    vertex = asked[found]
    links = np.minimum(
        theirs.distance_to_segments(other, ours.space.take(vertex)),
        ours.distance_to_segments(vertex, theirs.space.take(other)),
    )
    np.minimum.at(distance, ours.row[vertex], links)
    return distance
