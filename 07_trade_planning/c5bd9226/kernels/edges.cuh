// How an edge names the node that it leads to. A hub is a node whose row is cut into segments.
#pragma once
#include "prelude.cuh"

/// A row of more edges than this is cut into segments, which are worked on side by side.
constexpr u32 SEGMENT = 128;
/// Set in an edge's head if that node's row is cut.
constexpr u32 HUB = 1u << 31;

/// `node` as the head of an edge.
DEVICE u32 as_head(u32 node, u32 degree) { return degree > SEGMENT ? node | HUB : node; }
