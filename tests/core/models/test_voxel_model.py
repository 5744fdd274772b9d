import numpy as np

from spgan_addon.core import load_model


def test_a_conditioning_vector_keeps_its_stored_layout():
    model = load_model("furniture-voxels")
    latent = model.latent(1, "sofa")
    size = (0.9, 2.1, 0.8)
    vector = model.build_conditioning_vector(latent, "sofa", size)
    one_hot = [name == "sofa" for name in model.categories]
    log_proportions = model.clamp_to_trained_proportions("sofa", size).log_proportions
    assert np.array_equal(vector, np.float32([*latent, *one_hot, 1, *log_proportions]))
    condition = model.decode_condition(vector)
    assert condition.is_rotated and np.array_equal(condition.latent, latent)
    assert np.array_equal(condition.encode_vector(), vector)


def test_a_batch_equals_its_single_shapes():
    model = load_model("furniture-voxels")
    sizes = [(2.1, 0.9, 0.8), (0.9, 2.1, 0.8)]
    vectors = np.array(
        [model.build_conditioning_vector(model.latent(2, "sofa"), "sofa", size) for size in sizes]
    )
    expected = [model.generate(2, "sofa", size) for size in sizes]
    assert np.array_equal(model.generate_batch(vectors) > model.threshold, expected)
