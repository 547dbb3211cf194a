"""Graph generation: training ShadowCast on a graph, and building new graphs from its walks."""
