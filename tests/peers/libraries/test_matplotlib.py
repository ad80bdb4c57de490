import inspect
import pickle

import pytest

import narrowfloat as nf
import numpy as np

from .frame import Survey, public_callables

matplotlib = pytest.importorskip("matplotlib")

from matplotlib import colors  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.backends.backend_agg import FigureCanvasAgg  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402


def small_axes(**options):
    figure = Figure(figsize=(1, 1), dpi=40)
    FigureCanvasAgg(figure)
    axes = figure.add_axes((0, 0, 1, 1), **options)
    axes.set_axis_off()
    return axes


def picture(axes):
    axes.figure.canvas.draw()
    return np.array(axes.figure.canvas.buffer_rgba())


def drawn(axes, name, arguments, options):
    """The picture and the limits of the data. New axes take longer to make than to draw."""
    try:
        getattr(axes, name)(*arguments, **options)
        return picture(axes), axes.dataLim.get_points().copy()
    finally:
        for artist in [*axes.collections, *axes.images, *axes.lines, *axes.patches, *axes.texts]:
            artist.remove()
        for artist in [*axes.artists, *axes.tables]:
            artist.remove()
        axes.containers.clear()
        axes.set_prop_cycle(None)
        axes.dataLim.set_points(matplotlib.transforms.Bbox.null().get_points())
        axes.relim()
        axes.set(xlim=(1, 2), ylim=(1, 2), aspect="auto", autoscale_on=True)


def calling(*makers, **options):
    """A recipe. Each argument is a function of the data, or else stands for itself."""

    def recipe(function, data):
        def made(each):
            return each(data) if callable(each) else each

        return function(*map(made, makers), **{k: made(v) for k, v in options.items()})

    return recipe


def few(data):
    return data.array(5)


def many(data):
    return data.array(64)


def positive(data):
    return data.positive(5)


def rising(data):
    return np.sort(data.array(5))


def grid(data):
    return data.array(5, 5)


def one(data):
    return data.array(1)[0]


def point(data):
    return data.array(2)


def fractions(*shape):
    return lambda data: data.of(np.random.default_rng(0).uniform(0, 1, shape))


def steps(data):
    return data.of(range(5))


def boxes(data):
    return [dict(zip(("whislo", "q1", "med", "q3", "whishi"), rising(data), strict=True))]


def violins(data):
    low, _, middle, _, high = coords = rising(data)
    summary = {"min": low, "max": high, "mean": middle, "median": middle}
    return [{"coords": coords, "vals": positive(data), **summary}]


CORNERS = ([0, 1, 0, 1, 0.5], [0, 0, 1, 1, 0.4])
PLOTS = {
    "plot step fill stem hist2d": [calling(few, few)],
    "hexbin": [calling(few, few, few, gridsize=4)],
    "loglog semilogx semilogy": [calling(positive, positive)],
    "scatter": [calling(few, few, c=few), calling("a", "a", c="a", data=lambda d: {"a": few(d)})],
    "bar barh": [calling(few, few, positive, few)],
    "grouped_bar": [calling(lambda data: data.array(2, 2))],
    "broken_barh": [calling(lambda data: data.array(2, 2), point)],
    "errorbar": [calling(few, few, positive, positive)],
    "fill_between fill_betweenx hlines vlines": [calling(rising, few, few)],
    "stackplot": [calling(rising, positive, positive)],
    "hist": [calling(many, 4, weights=many)],
    "ecdf boxplot violinplot eventplot stairs acorr": [calling(many)],
    "bxp": [calling(boxes, showfliers=False)],
    "violin": [calling(violins)],
    "pie": [calling(positive)],
    "xcorr": [calling(many, many)],
    "psd specgram": [calling(many, NFFT=16, noverlap=8)],
    "csd cohere": [calling(many, many, NFFT=16)],
    "angle_spectrum magnitude_spectrum phase_spectrum": [calling(many)],
    "imshow": [calling(grid), calling(fractions(5, 5, 3))],
    "pcolormesh": [calling(grid), calling(rising, rising, grid)],
    "pcolor pcolorfast matshow spy contour contourf": [calling(grid)],
    "tricontour tricontourf tripcolor": [calling(*CORNERS, few)],
    "triplot": [calling(few, few)],
    "quiver": [calling(few, few, few, few)],
    "barbs": [calling(few, few, steps, steps)],  # a large speed would get thousands of flags
    "streamplot": [calling(steps, steps, grid, grid, density=0.1)],
    "arrow": [calling(one, one, one, one)],
    "axhline axvline": [calling(one)],
    "axhspan axvspan": [calling(one, one)],
    "axline": [calling(point, point)],
    "text": [calling(one, one, "a")],
    "annotate": [calling("a", point)],
}
PLOTS = {name: recipes for names, recipes in PLOTS.items() for name in names.split()}

NORMS = {
    "BoundaryNorm": lambda data: (data.of([-4, -1, 0, 2, 5]), 256),
    "FuncNorm": lambda data: ((np.cbrt, lambda x: x**3),),
    "PowerNorm": lambda data: (0.7,),
    "SymLogNorm": lambda data: (0.3,),
    "TwoSlopeNorm": lambda data: (one(data),),
}

EXCUSED = {
    "labels or frames what has been drawn": "bar_label clabel get_legend_handles_labels get_title "
    "indicate_inset indicate_inset_zoom inset_axes legend pie_label quiverkey secondary_xaxis "
    "secondary_yaxis set set_title table",
}


def survey_plots(survey):
    for name in public_callables(Axes):
        if name in vars(Axes):
            axes = small_axes() if name in PLOTS else None

            def plot(*arguments, axes=axes, name=name, **options):
                return drawn(axes, name, arguments, options)

            survey.judge(name, plot, PLOTS.get(name, []))


def survey_colours(survey):
    for name, each in public_callables(colors).items():
        if isinstance(each, type) and issubclass(each, colors.Normalize):

            def scale(norm, data, name=name):
                made = norm(*NORMS.get(name, lambda data: ())(data))
                return made(many(data)), made.vmin, made.vmax

            def unscale(norm, data, name=name):
                made = norm(*NORMS.get(name, lambda data: ())(data))
                made.autoscale(positive(data))
                return made.inverse(fractions(9)(data))

            survey.judge(name, each, [scale, unscale])
    for name in ("viridis", "jet", "tab10"):
        recipes = [calling(fractions(64)), calling(many, alpha=fractions(64), bytes=True)]
        survey.judge(name, matplotlib.colormaps[name], recipes)
    for name in ("rgb_to_hsv", "hsv_to_rgb", "to_rgba_array"):
        survey.judge(name, getattr(colors, name), [calling(fractions(9, 3))])
    for name in ("to_rgb", "to_rgba", "to_hex"):
        survey.judge(name, getattr(colors, name), [calling(fractions(3))])
    survey.judge("hillshade", colors.LightSource().hillshade, [calling(grid)])
    mappable = matplotlib.cm.ScalarMappable
    recipes = [calling(grid), calling(fractions(5, 5, 3), bytes=True)]
    survey.judge("ScalarMappable", lambda x, **options: mappable().to_rgba(x, **options), recipes)


def test_survey():
    survey = Survey()
    survey_plots(survey)
    survey_colours(survey)
    survey.check(EXCUSED)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float16, nf.float8_e4m3fn, nf.float4_e2m1fn])
def test_colours_are_float32s(dtype, rng):
    x = rng.uniform(0, 1, (20, 20)).astype(dtype)
    gray = matplotlib.colormaps["gray"]
    np.testing.assert_array_equal(gray(x), gray(x.astype(np.float32)))
    ours, theirs = small_axes(), small_axes()
    ours.pcolormesh(x)
    theirs.pcolormesh(x.astype(np.float32))
    np.testing.assert_array_equal(picture(ours), picture(theirs))


def test_surfaces_and_replaced_data(rng):
    x = rng.uniform(100, 400, (4, 4)).astype(nf.float8_e4m3fn)

    def pictures(values):
        flat, solid = small_axes(), small_axes(projection="3d")
        flat.imshow(np.zeros((4, 4)), vmin=100, vmax=400).set_data(values)
        solid.plot_surface(*np.indices((4, 4)), values, cmap="gray")
        return picture(flat), picture(solid)

    np.testing.assert_array_equal(pictures(x), pictures(x.astype(np.float32)))


def test_nothing_else_changes():
    axes = small_axes()
    assert axes.imshow(np.ones((2, 2), np.float16)).get_array().dtype == np.float16
    assert "data" in inspect.signature(axes.scatter).parameters
    restored = pickle.loads(pickle.dumps(axes))
    FigureCanvasAgg(restored.figure)
    np.testing.assert_array_equal(picture(restored), picture(axes))
