"""Trains a few short epochs with the reference workload, in float64, and prints what test_workload.c must see.

    python tests/trainer/workload_golden.py ../shared/peers > tests/trainer/workload_golden.txt

It needs JAX. The market, the weights and the dice follow from Philox, so the test can make the same ones.
"""

import sys
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np

sys.path.insert(0, sys.argv[1])
import workload as w

jax.config.update("jax_enable_x64", True)

SETTINGS = {
    "train.envs": 12,
    "train.batch": 20,
    "train.steps_per_epoch": 6,
    "train.replay_steps": 5,
    "train.episode_bars": 30,
    "train.epsilon_steps": 12,
    "train.epsilon_end": 0.5,
    "train.learning_rate": 0.002,
    "market.cost_bps": 3,
    "risk.leverage": 80,
    "risk.ruin": 0.85,
    "risk.kelly_full": 0.4,
}
CFG = w.Config(**{key.split(".")[1]: value for key, value in SETTINGS.items()})
SEED, BARS, STEPS, FIRST_V = 1, 100, 18, 1e-9
FOR_EXPLORING, FOR_EPISODES, FOR_BATCHES, FOR_CHECKS = 1, 2, 3, 5
OPENS, CLOSES, SIGMAS, FEATURES, PROBES = range(100, 105)  # streams of noise
TENSORS = ["norm.gain", "norm.bias", *(f"{layer}.{part}" for layer in w.Q_LAYERS | w.AUX_LAYERS for part in "wb")]
UNPADDED = {"head": 5, "aux_out": 1}

XP = SimpleNamespace(
    **{name: getattr(jnp, name) for name in ("where", "clip", "sqrt", "sign", "maximum", "log1p", "arange")},
    f32=lambda x: jnp.asarray(x, jnp.float64),
    i32=lambda x: jnp.asarray(x, jnp.int32),
    like=lambda x, other: x,
    below=lambda drawn, n: jnp.asarray(drawn, jnp.int32),  # the dice are indices already
    stack=lambda columns: jnp.stack(columns, 1),
    concat=jnp.concatenate,
    linear=lambda x, weight, bias: x @ weight + bias,
    elu=jax.nn.elu,
    sigmoid=jax.nn.sigmoid,
    softplus=jax.nn.softplus,
    stop_gradient=jax.lax.stop_gradient,
)


def dice(seed, step, items, purpose):
    """Philox 4x32-10, as two arrays that are uniform in [0, 1)."""
    a, b, c, d = (np.broadcast_to(np.uint64(word), items) for word in (step, 0, np.arange(items), purpose))
    key, half, low = [seed, 0], np.uint64(32), np.uint64(2**32 - 1)
    for _ in range(10):
        p, q = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = q >> half ^ b ^ np.uint64(key[0]), q & low, p >> half ^ d ^ np.uint64(key[1]), p & low
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return [((high << half | rest) >> np.uint64(11)) * 2.0**-53 for rest, high in ((a, b), (c, d))]


def noise(stream, *shape):
    return 2 * dice(0, stream, int(np.prod(shape)), FOR_CHECKS)[0].reshape(shape) - 1


def single(x):
    return x.astype(np.float32).astype(np.float64)


def unpadded(name, tensor):
    return tensor[..., : UNPADDED.get(name.split(".")[0])]


def make_market():
    return {
        "open": 100 + 0.3 * noise(OPENS, BARS),
        "close": 100 + 0.3 * noise(CLOSES, BARS),
        "sigma": 0.0015 + 0.0014 * noise(SIGMAS, BARS),
        "features": single(noise(FEATURES, BARS, w.MARKET)),
    }


def make_state():
    """With the weights of rig_scramble in rig.h."""
    state = jax.tree.map(lambda x: x.astype(np.float64), w.initial_state(CFG, BARS, 0))
    for index, name in enumerate(TENSORS):
        group = "q" if name in state["q"] else "aux"
        shape = unpadded(name, state[group][name]).shape
        size = 1.5 / np.sqrt(shape[0]) if len(shape) == 2 else 0.3
        weight = (name == "norm.gain") + size * noise(index, *shape)
        unpadded(name, state[group][name])[:] = single(weight)
        state[group + "_v"][name][:] = FIRST_V
        if group == "q":
            unpadded(name, state["target"][name])[:] = single(weight + size / 2 * noise(len(TENSORS) + index, *shape))
    bar, age = dice(SEED, 0, CFG.envs, FOR_EPISODES)
    state["env"] |= {"bar": (bar * (BARS - 1)).astype(np.int32), "age": np.floor(age * CFG.episode_bars)}
    return state | {"step": np.int32(0)}


def env_dice(round_):
    explore, action = dice(SEED, round_, CFG.envs, FOR_EXPLORING)
    return explore, action * 4, dice(SEED, round_ + 1, CFG.envs, FOR_EPISODES)[0] * (BARS - 1)


def show(step, name, values):
    print(step, name, *(f"{value:.7g}" for value in np.ravel(values)))


def show_tensors(step, label, tensors):
    """Each one's norm, and its products with two of noise, which a difference moves by about its own norm."""
    for name in filter(tensors.__contains__, TENSORS):
        flat = np.ravel(unpadded(name, tensors[name]))
        probes = [flat @ (2 * probe - 1) * np.sqrt(3) for probe in dice(0, PROBES, flat.size, FOR_CHECKS)]
        show(step, f"{label}/{name}", [np.linalg.norm(flat), *probes])


def main():
    learnt = {}

    def grad(loss, parameters):
        (learnt["loss"], extras), gradients = jax.value_and_grad(loss, has_aux=True)(parameters)
        learnt["labelled"], learnt["gradient"] = extras[2], gradients[0] | gradients[1]
        return gradients, extras

    XP.grad = grad
    market, start = jax.tree.map(jnp.asarray, make_market()), make_state()
    env, tally, row, _ = w.collect(XP, CFG, market, start, env_dice(0))
    state, rows, bars = start | {"env": env, "tally": tally}, [row], [start["env"]["bar"]]
    print(*(f"{key}={value}" for key, value in SETTINGS.items()))
    for step in range(1, STEPS + 1):
        kept = slice(1 - CFG.replay_steps, None)
        replay = {"row": jnp.concatenate(rows[kept]), "bar": jnp.concatenate(bars[kept])}
        drawn = dice(SEED, step, CFG.batch, FOR_BATCHES)[0] * len(replay["bar"])
        state, row, bar = w.train_step(XP, CFG, market, state, replay, env_dice(step), drawn)
        rows.append(row)
        bars.append(bar)
        show(step, "reward", row[:, -2])
        show(step, "loss", [learnt["loss"], learnt["labelled"]])
        if step % CFG.steps_per_epoch == 0:
            state = w.end_epoch(XP, CFG, state)
        if step not in (1, STEPS):
            continue
        for feature in range(2 * w.ACCOUNT):
            show(step, f"account/{feature}", row[:, feature])
        show_tensors(step, "gradient", learnt["gradient"])
        for label, groups in (("moved", ("q", "aux")), ("target", ("target",))):
            show_tensors(step, label, {k: v - start[group][k] for group in groups for k, v in state[group].items()})
        for name in sorted(name for name in state["isv"] if "." not in name):
            show(step, f"isv/{name}", state["isv"][name])

    every = np.concatenate(rows)
    assert set(every[:, -3]) == {0, 1, 2, 3}, "an action was never taken"
    assert (every[:, -1] == 0).any(), "no account was ruined"
    assert every[:, -2].min() <= -10 and every[:, -2].max() >= 5, "a cap was never reached"


if __name__ == "__main__":
    main()
