"""Linear models. Class numbers serve as the target where a workload has no other."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from bench.contenders import (
    OURS,
    Race,
    fit_and_predict,
    mlxtend_study,
    refit_loop,
    source_of,
    study,
    weighted_loop,
)
from bench.workloads import FLOAT32, THE_SIX


def model(library, name):
    return lambda _: getattr(source_of(f"{library}.linear_model"), name)()


def on_numbers(contenders):
    def convert(enter):
        return lambda data: enter(
            data._replace(y=data.y.astype(data.X.dtype), y_test=data.y_test.astype(data.X.dtype))
        )

    return {name: convert(enter) for name, enter in contenders.items()}


def on_one_blas_thread(enter):
    """A loop that has a replicate on each core is fastest if BLAS starts no threads of its own."""

    def limited(data):
        entry = enter(data)
        return replace(entry, run=threadpool_limits.wrap(limits=1)(entry.run))

    return limited


def single_fit(name, workloads, target, **libraries):
    contenders = {OURS: fit_and_predict(model(OURS, name))}
    contenders |= {peer: fit_and_predict(model(module, name)) for module, peer in libraries.items()}
    work = name if workloads == ("iris",) else f"{name} fit + predict"
    return Race(
        work, "loss", workloads, on_numbers(contenders), {tuple(libraries.values()): target}
    )


ours, theirs, intel = (model(each, "LinearRegression") for each in (OURS, "sklearn", "sklearnex"))

RACES = [
    Race(
        "LinearRegression study",
        "loss",
        ("synth",),
        on_numbers(
            {
                OURS: study(ours),
                "mlxtend": mlxtend_study(theirs, 20),
                "weighted loop": on_one_blas_thread(weighted_loop(theirs, 40)),
                "intelex loop": refit_loop(intel, 40),
            }
        ),
        {("mlxtend",): "60×", ("weighted loop", "intelex loop"): "10×"},
    ),
    single_fit(
        "LinearRegression",
        (*THE_SIX, FLOAT32),
        "1.5× on synth, 1× on fashion_mnist_20k and on float32",
        sklearnex="intelex",
        sklearn="scikit-learn",
    ),
    single_fit("Ridge", THE_SIX, "none", sklearnex="intelex", sklearn="scikit-learn"),
    single_fit("LinearRegression", ("iris",), "1×", sklearn="scikit-learn"),
    single_fit("Ridge", ("iris",), "1×", sklearn="scikit-learn"),
]
