"""How to call each of SciPy's public callables, and why a few are not called."""

import inspect

import pytest

import numpy as np

scipy = pytest.importorskip("scipy")


def square(d):
    """Symmetric and positive definite, in every type."""
    return d.of((np.eye(3) * [4, 5, 6] + 1) * d.scale)


def required(function):
    """How many arguments it must have."""
    if isinstance(function, np.ufunc):
        return function.nin
    parameters = inspect.signature(function).parameters.values()
    count = sum(p.default is p.empty and p.kind < p.VAR_POSITIONAL for p in parameters)
    return count + 3 * any(
        p.name in ("samples", "args") and p.kind == p.VAR_POSITIONAL for p in parameters
    )


def each(make):
    """A recipe that gives `make(data)` for every required argument."""
    return lambda f, d: f(*(make(d) for _ in range(max(required(f), 1))))


VECTORS = each(lambda d: d.array(24))
POSITIVE_VECTORS = each(lambda d: d.positive(24))
MATRICES = each(lambda d: d.array(4, 4))
SCALARS = each(lambda d: d.positive(1)[0])
SMALL_SCALARS = each(lambda d: d.of([3])[0])


def counts(d):
    return d.of([[7, 5], [2, 6]])


def fractions(d):
    return d.of([0.125, 0.25, 0.625])


def transfer(d):
    """A stable filter's numerator and denominator."""
    return d.of([1, 2]), d.of([7, 3, 1])


def zeros_poles_gain(d):
    return d.of([-3]), d.of([-1, -2]), d.of([5])[0]


def sections(d):
    return d.of([[3, 2, 1, 1, 0.5, 0.25]])


def state_space(d):
    return d.of([[-3, 1], [1, -5]]), d.of([[1], [7]]), d.of([[5, 2]]), d.of([[1]])


def bands(d):
    return d.of(np.array([[0, 1, 1], [5, 6, 7]]) * d.scale)


def labels():
    return np.arange(16).reshape(4, 4) // 6


ENDLESS = "obl_cv obl_ang1 obl_rad1 obl_rad2 pro_cv pro_ang1 pro_rad1 pro_rad2"
SLOW_DENSITIES = "levy_stable studentized_range"
NO_ARRAYS = "takes only sizes, names, functions or other objects"

STATS = {
    "bws_test": lambda f, d: f(d.array(4), d.array(4)).pvalue,
    "barnard_exact boschloo_exact fisher_exact somersd": lambda f, d: f(counts(d)),
    "bootstrap": lambda f, d: f((d.array(9),), np.var, n_resamples=9, rng=0),
    "permutation_test": lambda f, d: f(
        (d.array(9),), np.mean, permutation_type="samples", n_resamples=9, rng=0
    ),
    "monte_carlo_test": lambda f, d: f(d.array(9), np.random.random, np.var, n_resamples=9),
    "goodness_of_fit": lambda f, d: (
        f(scipy.stats.norm, d.array(9), n_mc_samples=9, rng=0).statistic
    ),
    "fit": lambda f, d: f(scipy.stats.norm, d.array(9)).nllf(),
    "boxcox_llf yeojohnson_llf": lambda f, d: f(2, d.positive(24)),
    "boxcox_normplot yeojohnson_normplot ppcc_plot": lambda f, d: f(d.positive(24), 1, 2, N=3),
    "cramervonmises ks_1samp kstest": lambda f, d: f(d.array(24), scipy.special.ndtr),
    "dunnett": lambda f, d: f(d.array(9), control=d.array(9), rng=0).statistic,
    "tukey_hsd": lambda f, d: f(d.array(9), d.array(9)).statistic,
    "false_discovery_control combine_pvalues": lambda f, d: f(fractions(d)),
    "multiscale_graphcorr": lambda f, d: f(d.array(6, 2), d.array(6, 2), reps=1, random_state=0)[0],
    "obrientransform": lambda f, d: f(d.of([1, 2, 3, 6])),
    "pmean": lambda f, d: f(d.positive(24), 2),
    "poisson_means_test": lambda f, d: f(3, d.of([7])[0], 5, d.of([6])[0]),
    "binomtest": lambda f, d: f(3, 20, d.of([0.375])[0]).pvalue,
    "rv_histogram": lambda f, d: f((d.positive(3), d.of([-7, 0, 1, 7])), density=False).var(),
    "trim1 trim_mean trimboth": lambda f, d: f(d.array(24), 0.2),
    "ttest_1samp": lambda f, d: f(d.array(24), d.array(1)),
    "gaussian_kde": lambda f, d: f(d.array(24))(d.array(4)),
    "Normal": lambda f, d: f(mu=d.array(3), sigma=d.positive(3)).logpdf(d.array(3)),
    "Uniform": lambda f, d: f(a=-d.positive(3), b=d.positive(3)).cdf(d.array(3)),
    "Logistic": lambda f, d: f().cdf(d.array(3)),
    "Binomial": lambda f, d: f(n=d.of([7]), p=fractions(d)).pmf(d.of([2])),
    "Covariance": lambda f, d: f.from_precision(square(d)).whiten(d.array(3)),
    "Mixture": lambda f, d: f([scipy.stats.Normal()] * 3, weights=fractions(d)).pdf(d.array(3)),
    "abs exp": lambda f, d: f(scipy.stats.Normal()).pdf(d.positive(3)),
    "log": lambda f, d: f(scipy.stats.Uniform(a=1, b=9)).pdf(d.positive(3)),
    "truncate": lambda f, d: f(scipy.stats.Normal(), -d.positive(3)).pdf(d.array(3)),
    "order_statistic": lambda f, d: f(scipy.stats.Normal(), r=2, n=3).pdf(d.array(3)),
    "sobol_indices": lambda f, d: (
        f(
            func={"f_A": d.array(1, 8), "f_B": d.array(1, 8), "f_AB": d.array(2, 1, 8)}, n=8
        ).first_order
    ),
    "multivariate_normal multivariate_t": lambda f, d: f(d.array(3), square(d)).logpdf(d.array(3)),
    "matrix_normal matrix_t": lambda f, d: f(d.array(3, 3), square(d)).logpdf(d.array(3, 3)),
    "wishart invwishart": lambda f, d: f(4, square(d)).logpdf(square(d)),
    "dirichlet": lambda f, d: f(d.positive(3)).logpdf(fractions(d)),
    "multinomial": lambda f, d: f(7, fractions(d)).logpmf(d.of([1, 2, 4])),
    "dirichlet_multinomial": lambda f, d: f(d.positive(3), 7).logpmf(d.of([1, 2, 4])),
    "normal_inverse_gamma": lambda f, d: f(*d.positive(4)).logpdf(d.array(3), d.positive(3)),
    "vonmises_fisher": lambda f, d: f(d.of([0, 1]), d.positive(1)[0]).logpdf(d.of([1, 0])),
    "random_correlation": lambda f, d: f.rvs(d.of([0.5, 1.5]), random_state=0),
    "random_table": lambda f, d: f(d.of([7, 6]), d.of([6, 7])).mean(),
}
MASKED_STATS = {
    "kendalltau_seasonal": lambda f, d: f(d.array(5, 2)),
    "ks_1samp kstest": lambda f, d: f(d.array(24), scipy.special.ndtr),
    "linregress spearmanr": lambda f, d: f(d.array(24), d.array(24)),
    "scoreatpercentile": lambda f, d: f(d.array(24), 30),
    "tvar": lambda f, d: f(np.ma.masked_invalid(d.with_nans(24))),
}
SPECIAL = {
    "obl_ang1_cv obl_rad1_cv obl_rad2_cv pro_ang1_cv pro_rad1_cv pro_rad2_cv": lambda f, d: f(
        *d.of([1, 2, 1, 6, 0.5 if "ang" in f.__name__ else 2])
    ),
    "legendre_p_all": lambda f, d: f(3, fractions(d)),
    "sph_harm_y sph_harm_y_all": lambda f, d: f(3, 2, d.array(3), d.array(3)),
    "multigammaln": lambda f, d: f(d.of([3, 7]), 2),
    "sinc": lambda f, d: f(d.of([0, 0.5, 3.5])),
    ENDLESS: None,
    "ellip_harm": lambda f, d: f(*d.of([2, 7]), 2, 1, d.of([3, 4])),
    "ellip_harm_2": lambda f, d: f(*d.of([2, 7]), 2, 1, d.of([4])),
    "ellip_normal": lambda f, d: f(*d.of([2, 7]), 2, 1),
    "softmax log_softmax logsumexp": lambda f, d: f(d.array(24)),
}
DISTANCE = {
    "mahalanobis": lambda f, d: f(d.array(3), d.array(3), square(d)),
    "num_obs_y squareform": lambda f, d: f(d.positive(6)),
}
LINALG = {
    "cdf2rdf": lambda f, d: f(d.array(3), square(d)),
    "find_best_blas_type": lambda f, d: f([d.array(3)])[0],
    "cho_solve": lambda f, d: f((square(d), True), d.array(3)),
    "cho_solve_banded": lambda f, d: f((bands(d), False), d.array(3)),
    "cholesky_banded eig_banded eigvals_banded": lambda f, d: f(bands(d)),
    "solveh_banded": lambda f, d: f(bands(d), d.array(3)),
    "solve_banded": lambda f, d: f((0, 1), bands(d), d.array(3)),
    "lu_solve": lambda f, d: f((square(d), np.arange(3)), d.array(3)),
    "eigh_tridiagonal eigvalsh_tridiagonal leslie": lambda f, d: f(d.array(4), d.array(3)),
    "fractional_matrix_power": lambda f, d: f(square(d), 0.5),
    "funm": lambda f, d: f(square(d), np.sqrt),
    "diagsvd": lambda f, d: f(d.array(3), 3, 4),
    "convolution_matrix": lambda f, d: f(d.array(3), 4),
    "clarkson_woodruff_transform": lambda f, d: f(d.array(9, 3), 2, rng=0),
    "cossin": lambda f, d: f(d.of(np.eye(4)[::-1]), 2, 2),
    "qr_delete": lambda f, d: f(d.of(np.eye(3)), np.triu(square(d)), 1),
    "qr_insert": lambda f, d: f(d.of(np.eye(3)), np.triu(square(d)), d.array(3), 1),
    "qr_update": lambda f, d: f(d.of(np.eye(3)), np.triu(square(d)), d.array(3), d.array(3)),
    "get_blas_funcs": lambda f, d: f("nrm2", (x := d.array(9),))(x),
    "get_lapack_funcs": lambda f, d: f("potrf", (x := square(d),))(x),
}
SIGNAL = {
    "correlation_lags": lambda f, d: f(*d.of([7, 6])),
    "lfilter filtfilt": lambda f, d: f(*transfer(d), d.array(24)),
    "lfiltic": lambda f, d: f(*transfer(d), d.array(2)),
    "lfilter_zi freqz freqs group_delay tf2zpk tf2sos tf2ss residue residuez normalize bilinear "
    "lp2lp lp2hp lp2bp lp2bs findfreqs": lambda f, d: f(*transfer(d), *[9] * (required(f) - 2)),
    "zpk2tf zpk2sos zpk2ss freqz_zpk freqs_zpk lp2lp_zpk lp2hp_zpk lp2bp_zpk lp2bs_zpk "
    "bilinear_zpk ZerosPolesGain": lambda f, d: f(*zeros_poles_gain(d), *[9] * (required(f) == 4)),
    "sosfilt sosfiltfilt": lambda f, d: f(sections(d), d.array(24)),
    "sosfilt_zi sosfreqz freqz_sos sos2tf sos2zpk": lambda f, d: f(sections(d)),
    "ss2tf ss2zpk abcd_normalize StateSpace": lambda f, d: f(*state_space(d)),
    "lti dlti TransferFunction": lambda f, d: f(*transfer(d)).poles,
    "step impulse": lambda f, d: f(transfer(d), T=d.of([0, 1, 2])),
    "lsim": lambda f, d: f(transfer(d), d.array(3), d.of([0, 1, 2])),
    "bode freqresp": lambda f, d: f(transfer(d), d.positive(4)),
    "dbode dfreqresp": lambda f, d: f((*transfer(d), 1), d.positive(4)),
    "dstep dimpulse": lambda f, d: f((*transfer(d), 1), n=4),
    "dlsim": lambda f, d: f((*transfer(d), 1), d.array(4)),
    "cont2discrete": lambda f, d: f(transfer(d), 0.5),
    "place_poles": lambda f, d: f(*state_space(d)[:2], d.of([-7, -6])).gain_matrix,
    "butter bessel iirnotch iirpeak": lambda f, d: f(3, d.of([5])[0], fs=20),
    "iircomb": lambda f, d: f(*d.of([5, 7]), fs=20),
    "cheby1 cheby2": lambda f, d: f(3, *d.of([3, 5]), fs=20),
    "ellip": lambda f, d: f(3, *d.of([1, 7, 5]), fs=20),
    "iirfilter": lambda f, d: f(3, d.of([3, 5]), fs=20),
    "buttord cheb1ord cheb2ord ellipord iirdesign": lambda f, d: f(*d.of([3, 5, 1, 7]), fs=20),
    "cheb1ap cheb2ap": lambda f, d: f(3, d.of([3])[0]),
    "ellipap": lambda f, d: f(3, *d.of([1, 7])),
    "band_stop_obj": lambda f, d: f(2, 0, d.of([1, 7]), d.of([3, 5]), 1, 7, "butter"),
    "gammatone": lambda f, d: f(d.of([5])[0], "iir", fs=20),
    "kaiserord": lambda f, d: f(40, d.of([0.375])[0]),
    "firwin": lambda f, d: f(9, d.of([3, 5]), fs=20),
    "firwin_2d": lambda f, d: f((5, 5), ("hann", "hann"), fc=d.of([3]), fs=20),
    "firwin2": lambda f, d: f(9, d.of([0, 3, 7]), d.positive(3), fs=14),
    "firls": lambda f, d: f(9, d.of([0, 2, 4, 7]), d.positive(4), fs=14),
    "remez": lambda f, d: f(9, d.of([0, 2, 4, 7]), d.of([1, 0]), fs=14),
    "get_window": lambda f, d: f(("kaiser", d.of([7])[0]), 9),
    "check_COLA check_NOLA": lambda f, d: f(d.positive(8), 8, 4),
    "closest_STFT_dual_window": lambda f, d: f(d.positive(8), 4),
    "ShortTimeFFT": lambda f, d: f(d.positive(8), 4, 1).stft(d.array(24)),
    "CZT": lambda f, d: f(24)(d.array(24)),
    "ZoomFFT": lambda f, d: f(24, 0.5)(d.array(24)),
    "zoom_fft": lambda f, d: f(d.array(24), 0.5),
    "czt_points": lambda f, d: f(4, *d.of([3, 5])),
    "decimate resample": lambda f, d: f(d.array(48), 3),
    "resample_poly": lambda f, d: f(d.array(24), 3, 2),
    "savgol_filter": lambda f, d: f(d.array(24), 5, 2),
    "savgol_coeffs": lambda f, d: f(5, 2, 2, d.positive(1)[0]),
    "argrelextrema": lambda f, d: f(d.array(24), np.greater),
    "find_peaks_cwt": lambda f, d: f(d.array(24), d.of([2, 3])),
    "peak_prominences peak_widths": lambda f, d: f(d.of([-7, 7, -6, 5, -8]), [1, 3]),
    "chirp": lambda f, d: f(d.array(24), 1, 2, 3),
    "gauss_spline": lambda f, d: f(d.array(24), 3),
    "order_filter": lambda f, d: f(d.array(4, 4), np.ones((3, 3)), 2),
    "sepfir2d": lambda f, d: f(d.array(6, 6), d.array(3), d.array(3)),
    "cspline2d qspline2d spline_filter": lambda f, d: f(d.array(40, 40)),
    "symiirorder1 symiirorder2": lambda f, d: f(d.array(48), 0.125, 0.25),
}
NDIMAGE = {
    "affine_transform": lambda f, d: f(d.array(4, 4), d.of([[1, 0.5], [0, 1]])),
    "geometric_transform": lambda f, d: f(d.array(4, 4), lambda at: (at[0] / 2, at[1])),
    "map_coordinates": lambda f, d: f(d.array(4, 4), d.of([[0.5, 2], [1, 2.5]])),
    "convolve1d correlate1d": lambda f, d: f(d.array(4, 4), d.array(3)),
    "gaussian_filter gaussian_filter1d gaussian_laplace gaussian_gradient_magnitude rotate shift "
    "zoom fourier_ellipsoid fourier_gaussian fourier_shift fourier_uniform": lambda f, d: f(
        d.array(4, 4), 1.5
    ),
    "maximum_filter maximum_filter1d minimum_filter minimum_filter1d median_filter "
    "uniform_filter1d grey_closing grey_dilation grey_erosion grey_opening morphological_gradient "
    "morphological_laplace black_tophat white_tophat": lambda f, d: f(d.array(4, 4), 3),
    "rank_filter percentile_filter": lambda f, d: f(d.array(4, 4), 2, 3),
    "generic_filter": lambda f, d: f(d.array(4, 4), np.var, 3),
    "vectorized_filter": lambda f, d: f(d.array(4, 4), np.var, size=3),
    "generic_filter1d": lambda f, d: f(d.array(4, 4), lambda line, out: np.square(line, out), 1),
    "generic_laplace generic_gradient_magnitude": lambda f, d: f(
        d.array(4, 4), scipy.ndimage.sobel
    ),
    "histogram": lambda f, d: f(d.array(4, 4), *d.of([-7, 7]), 4),
    "iterate_structure": lambda f, d: f(d.array(3, 3), 2),
    "labeled_comprehension": lambda f, d: f(d.array(4, 4), labels(), [1, 2], np.var, float, 0),
    "sum sum_labels mean variance standard_deviation median center_of_mass": lambda f, d: f(
        d.array(4, 4), labels(), [1, 2]
    ),
}
FFT = {
    "fht ifht": lambda f, d: f(d.array(8), 0.5, 1),
    "fhtoffset": lambda f, d: f(*d.of([3, 5])),
    "fftfreq rfftfreq": lambda f, d: f(8, d.positive(1)[0]),
}


def order_then_values(f, d):
    return f(3, *(d.of([1, 2, 3.5]) for _ in range(required(f) - 1)))


def orders_then_value(count):
    return lambda f, d: f(
        *[3, 2][:count], *d.of([3.5, 2.5, 1.5, 0.5])[: max(required(f) - count, 1)]
    )


# For each module: the recipes tried in turn, the functions with a recipe of their own, and excuses.
SURVEYS = {
    "stats": (
        [VECTORS, POSITIVE_VECTORS, MATRICES],
        STATS,
        {
            "integrates for each value, which takes too long": SLOW_DENSITIES,
            "takes only integers": "multivariate_hypergeom",
            NO_ARRAYS: "make_distribution power rv_continuous rv_discrete ortho_group "
            "special_ortho_group unitary_group uniform_direction",
        },
    ),
    "stats.mstats": ([VECTORS, POSITIVE_VECTORS, MATRICES], MASKED_STATS, {}),
    "special": (
        [
            each(lambda d: d.of([1, 2, 3.5])),
            SMALL_SCALARS,
            order_then_values,
            orders_then_value(1),
            orders_then_value(2),
        ],
        SPECIAL,
        {
            "search for an eigenvalue, which in float32 may never end": ENDLESS,
            NO_ARRAYS: "errstate geterr seterr",
            "takes only integers": "stirling2",
        },
    ),
    "spatial.distance": ([VECTORS, POSITIVE_VECTORS, MATRICES], DISTANCE, {}),
    "linalg": (
        [MATRICES, each(square), each(lambda d: d.array(4))],
        LINALG,
        {NO_ARRAYS: "dft hadamard helmert hilbert invhilbert invpascal pascal"},
    ),
    "signal": (
        [VECTORS, MATRICES, SCALARS],
        SIGNAL,
        {NO_ARRAYS: "besselap buttap max_len_seq unit_impulse"},
    ),
    "ndimage": (
        [MATRICES],
        NDIMAGE,
        {
            NO_ARRAYS: "generate_binary_structure",
            "takes only integers": "find_objects value_indices watershed_ift",
        },
    ),
    "fft": (
        [MATRICES],
        FFT,
        {
            NO_ARRAYS: "get_workers next_fast_len prev_fast_len register_backend set_backend "
            "set_global_backend skip_backend"
        },
    ),
}


DISTRIBUTION_CALLS = [
    lambda f, d: f(d.array(5), d.of([3])),
    lambda f, d: f(fractions(d), d.of([3])),
    lambda f, d: f(d.of([3])[0]),
]


OTHER_MODULES = {
    "hierarchy": lambda d: scipy.cluster.hierarchy.linkage(d.array(6, 2), "ward"),
    "kmeans": lambda d: scipy.cluster.vq.kmeans2(d.array(9, 2), d.array(2, 2)),
    "fftpack": lambda d: scipy.fftpack.dct(d.array(8)),
    "simpson": lambda d: scipy.integrate.simpson(d.array(9)),
    "solve_ivp": lambda d: scipy.integrate.solve_ivp(lambda t, y: -y, (0, 1), d.array(2)).y,
    "pchip": lambda d: scipy.interpolate.PchipInterpolator(d.of([-7, 1, 7]), d.array(3))(
        d.array(4)
    ),
    "grid": lambda d: scipy.interpolate.interpn([d.of([-7, 7])], d.array(2), d.of([[3]])),
    "minimize": lambda d: scipy.optimize.minimize(lambda x: x @ x, d.of([3, -7])).x,
    "nnls": lambda d: scipy.optimize.nnls(d.array(5, 2), d.array(5)),
    "lsqr": lambda d: scipy.sparse.linalg.lsqr(square(d), d.array(3))[0],
    "eigsh": lambda d: scipy.sparse.linalg.eigsh(square(d), 1, v0=d.positive(3))[0],
    "tree": lambda d: scipy.spatial.KDTree(d.array(9, 2)).query(d.array(3, 2)),
    "hull": lambda d: scipy.spatial.ConvexHull(d.array(9, 2)).volume,
    "distance_matrix": lambda d: scipy.spatial.distance_matrix(d.array(4, 2), d.array(3, 2)),
    "rotation": lambda d: scipy.spatial.transform.Rotation.from_quat(d.array(4)).apply(d.array(3)),
}
