"""What the product reads from each sample file. The zip records these summaries as `files.json`."""

from pathlib import Path

import numpy as np

from spgan_addon.core import load_model
from spgan_addon.core.assembly.lookup import load_library
from trainer.data.prepare import load_set
from trainer.evaluation.classifier import PointClassifier

SEEDS = range(3)


def compute_moments(array):
    """Return the shape of `array`, its mean, and a mean that depends on the order of its values."""
    values = np.ravel(array).astype(float)
    return [np.shape(array), values.mean(), (values * np.linspace(-1, 1, len(values))).mean()]


def summarise_model(path):
    model = load_model(path)
    card = model.file.card
    summary = {
        "hash": model.hash,
        "about": [card.data, card.terms, card.training, card.scores],
        "thumbnail": compute_moments(model.file.thumbnail),
    }
    if model.kind == "points":
        latents = model.sample_latents(SEEDS)
        summary["clouds"] = [compute_moments(model.generate(seed)) for seed in SEEDS]
        summary["scales"] = model.predict_scales(latents)
        summary["parts"] = {name: compute_moments(mask) for name, mask in model.file.parts.items()}
    else:
        latents = model.sample_conditioning_vectors(SEEDS, model.categories[-1])
        summary["densities"] = [compute_moments(model.generate_density(row)) for row in latents]
        summary["sizes"] = {name: model.get_default_size(name) for name in model.categories}
    probabilities = model.predict_tag_probabilities(latents)
    return summary | {"tags": model.tag_vocabulary, "tag probabilities": probabilities}


def summarise_source(source):
    mesh = source.mesh
    arrays = [mesh.vertices, mesh.faces, mesh.uvs, mesh.normals, mesh.face_materials]
    arrays += [mesh.vertex_parts, source.axes, source.round_axes, *source.contacts]
    return {
        "arrays": list(map(compute_moments, arrays)),
        "layers": {name: compute_moments(layer) for name, layer in mesh.corner_layers.items()},
        "polygons": mesh.face_polygons,
        "flexible": source.is_flexible,
        "flags": [source.is_organic, source.has_metric_uvs],
    }


def summarise_library(path):
    library = load_library(path)
    indices = np.arange(len(library.records))
    return {
        "hash": library.hash,
        "names": [library.part_names, library.material_roles],
        "records": library.records,
        "part groups": library.part_groups,
        "samples": list(map(compute_moments, library.get_samples(indices))),
        "sources": [summarise_source(library.get_source(index)) for index in indices],
        "materials": {
            role: [material.name, material.base_colour, material.graph, list(material.images)]
            for role, material in library.materials.items()
        },
    }


def summarise_set(path):
    shapes = load_set(path, kind=path.stem)
    return {
        "about": [shapes.data, shapes.terms, shapes.has_real_sizes],
        "tags": shapes.tags,
        "splits": {
            name: [compute_moments(geometry.view(np.uint8)), sizes, names]
            for name, (geometry, sizes, names) in shapes.splits.items()
        },
    }


def summarise_classifier(path):
    classifier = PointClassifier.read_file(path)
    clouds = load_set(Path("points.npz")).splits["train"].points
    return [classifier.class_names, compute_moments(classifier.compute_features(clouds))]


SUMMARISERS = {
    "points.safetensors": summarise_model,
    "voxels.safetensors": summarise_model,
    "points.library.safetensors": summarise_library,
    "studio.library.safetensors": summarise_library,
    "points.npz": summarise_set,
    "voxels.npz": summarise_set,
    "classifier.safetensors": summarise_classifier,
}


def summarise_file(name):
    """Return the summary of the sample `name` in the working directory."""
    return SUMMARISERS[name](Path(name))
