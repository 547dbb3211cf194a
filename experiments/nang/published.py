"""Settings and results quoted from the paper."""

from typing import Any

DATASETS = ("cora", "citeseer", "steam", "pubmed")
# The values in Figure 4's sweep.
CROSS_WEIGHTS = (1.0, 2.0, 3.0, 5.0, 10.0, 20.0, 50.0)
# Where a dataset's settings differ from Cora's.
_DATASET_SETTINGS: dict[str, dict[str, Any]] = {
    "steam": {"generator_steps": 5},
    "pubmed": {"generator_steps": 5, "cross_weight": 50.0},
}


def get_settings(dataset: str) -> dict[str, Any]:
    """Looks up Appendix A's settings.

    Args:
        dataset: One of `DATASETS`.

    Returns:
        The fields that differ from `NangConfig`'s defaults.
    """
    return {"averaging": 0.0} | _DATASET_SETTINGS.get(dataset, {})


def get_cutoffs(dataset: str) -> tuple[int, int, int]:
    """Looks up Table 2's cutoffs.

    Args:
        dataset: One of `DATASETS`.

    Returns:
        The three values of k in Recall@k and NDCG@k, in increasing order.
    """
    return (3, 5, 10) if dataset == "steam" else (10, 20, 50)


# Accuracy by the classifier's inputs, then by method, for each of TABLE_1_DATASETS.
TABLE_1_DATASETS = ("cora", "citeseer", "pubmed")
TABLE_1 = {
    "X": {
        "neighaggre": (0.6248, 0.5539, 0.515),
        "vae": (0.2826, 0.2551, 0.4008),
        "gcn": (0.3943, 0.3768, 0.3992),
        "nang-cross": (0.7074, 0.4976, 0.4),
        "nang-self": (0.3036, 0.2289, 0.4023),
        "nang": (0.7644, 0.601, 0.4652),
        "true": (0.7618, 0.7174, 0.656),
    },
    "A": {
        "deepwalk": (0.7149, 0.4802, 0.6917),
        "node2vec": (0.683, 0.4422, 0.6721),
        "gcn": (0.7631, 0.5651, 0.7125),
    },
    "A+X": {
        "neighaggre": (0.6494, 0.5413, 0.6564),
        "vae": (0.3011, 0.2663, 0.4007),
        "gcn": (0.4387, 0.4079, 0.4203),
        "nang-cross": (0.7727, 0.5358, 0.4197),
        "nang-self": (0.3402, 0.2698, 0.4204),
        "nang": (0.8327, 0.6599, 0.7537),
        "true": (0.8493, 0.7348, 0.8723),
    },
}

# By dataset, then by method: Recall at the three cutoffs, then NDCG at the three.
TABLE_2 = {
    "cora": {
        "neighaggre": (0.0906, 0.1413, 0.1961, 0.1217, 0.1548, 0.185),
        "vae": (0.0887, 0.1228, 0.2116, 0.1224, 0.1452, 0.1924),
        "gcn": (0.1271, 0.1772, 0.2962, 0.1736, 0.2076, 0.2702),
        "nang-cross": (0.1378, 0.2018, 0.3339, 0.1931, 0.236, 0.3052),
        "nang-self": (0.1224, 0.1724, 0.2823, 0.1686, 0.2023, 0.2599),
        "nang": (0.1508, 0.2182, 0.3429, 0.2112, 0.2546, 0.3212),
    },
    "citeseer": {
        "neighaggre": (0.0511, 0.0908, 0.1501, 0.0823, 0.1155, 0.156),
        "vae": (0.0382, 0.0668, 0.1296, 0.0601, 0.0839, 0.1251),
        "gcn": (0.062, 0.1097, 0.2052, 0.1026, 0.1423, 0.2049),
        "nang-cross": (0.0679, 0.1163, 0.214, 0.1167, 0.157, 0.2209),
        "nang-self": (0.0564, 0.1013, 0.1963, 0.0863, 0.1238, 0.186),
        "nang": (0.0764, 0.128, 0.2377, 0.1298, 0.1729, 0.2447),
    },
    "steam": {
        "neighaggre": (0.0603, 0.0881, 0.1446, 0.0955, 0.1204, 0.162),
        "vae": (0.0564, 0.082, 0.1251, 0.0902, 0.1133, 0.1437),
        "gcn": (0.2392, 0.3258, 0.4575, 0.3366, 0.4025, 0.4848),
        "nang-cross": (0.2429, 0.3116, 0.4614, 0.3414, 0.3969, 0.4889),
        "nang-self": (0.2382, 0.3381, 0.4611, 0.3282, 0.4057, 0.4835),
        "nang": (0.2527, 0.356, 0.4933, 0.3544, 0.4332, 0.5215),
    },
}
