import pandas as pd
import pytest

import gazeprep
from gazeprep.cells import GeometryMismatch

pytestmark = pytest.mark.filterwarnings("ignore::gazeprep.DataWarning")
PICTURES = {"trial_start": "VWP_onset", "trial_end": "!V TRIAL END", "no_fit": True, "jobs": 1}


def test_fixations_on_tobiis_areas_equal_its_own_metrics(shared):
    files = shared / "tobii" / "files"
    results = gazeprep.run(files / "prolab_food_decision.tsv.gz", no_fit=True, jobs=1)
    looks = results.fixations.merge(results.trials[["participant", "trial", "trial_id"]])
    ours = looks.groupby(["participant", "trial_id", "area"])["duration_ms"].agg(["size", "sum"])
    metrics = pd.read_csv(files / "prolab_food_decision_metrics_aoi.tsv.gz", sep="\t")
    metrics = metrics[metrics["TOI"] != "Entire Recording"].set_index(["Participant", "TOI", "AOI"])
    ours = ours.reindex(metrics.index, fill_value=0)
    assert len(metrics) == 105
    assert ours["size"].tolist() == metrics["Number_of_fixations"].tolist()
    assert ours["sum"].to_numpy() == pytest.approx(metrics["Total_duration_of_fixations"].to_numpy(), abs=1)


def test_nominal_cells_agree_with_the_true_pictures_of_a_real_task(shared):
    recording = shared / "eyelink" / "edf" / "vwp-four-pictures.edf"
    true = gazeprep.run(
        recording, shared / "eyelink" / "side" / "vwp-four-pictures.aois.csv", **PICTURES
    ).fixations
    nominal = gazeprep.run(recording, "2x2", **PICTURES).fixations
    corners = {"UL": "left_a", "UR": "right_a", "LL": "left_b", "LR": "right_b"}
    on_picture = true["area"].notna()
    assert on_picture.sum() > 40
    assert nominal["area"][on_picture].tolist() == true["area"][on_picture].map(corners).tolist()


@pytest.mark.parametrize("file", ["edf/builder-pictures.edf", "asc/remote-mono-reading.asc.gz"])
def test_nominal_cells_do_not_pass_for_another_kind_of_task(shared, file):
    with pytest.raises(GeometryMismatch):
        gazeprep.run(shared / "eyelink" / file, "2x2", no_fit=True, jobs=1)


def test_interest_areas_move_with_the_trial(shared):
    results = gazeprep.run(
        shared / "eyelink" / "edf" / "dot-jump-iarea.edf", margin_px=40, no_fit=True, jobs=1
    )
    first = results.areas[results.areas["trial"] == results.areas["trial"].min()]
    assert len(results.areas) == 20
    assert first["wkt"].iloc[0] == "POLYGON ((778 488, 778 504, 762 504, 762 488, 778 488))"
    assert len(results.fixations.dropna(subset="area").groupby(["trial", "area"])) >= 16
