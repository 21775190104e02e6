"""What a header's words say about its column."""

import re

# Whole headers, as `column_key` gives them, likeliest first.
RATER_HEADERS = (
    *("rater", "ratername", "raterid", "annotator", "annotatorid", "labeler", "labeller"),
    *("worker", "workerid", "coder", "judge", "observer", "reviewer", "participant", "user"),
    *("completedby", "annotatorname", "annotatoremail", "labelerid", "coderid", "userid"),
    *("assignmentworkerid", "prolificpid", "prolificid", "respondent", "respondentid"),
)
RATING_HEADERS = (
    *("rating", "fitzpatrick", "fitzpatricktype", "fst", "monk", "mst", "skintone", "skintype"),
    *("type", "tone", "label", "score", "value", "answer", "response"),
)
# Only survey tools write these.
SURVEY_HEADERS = ("responseid", "startdate", "recordeddate", "submissionid", "yourname")
RESPONDENT_HEADERS = (
    *RATER_HEADERS,
    *("participantid", "responseid", "emailaddress", "email", "yourname", "name", "submissionid"),
    "username",
)
RATER_PREFIX, LATER_RATERS = "rater_", "later_raters"  # in Greycard's own exports
MAYBE_INITIALS = {"n", "no", "nr", "id", "sd", "min", "max", "rt", "gt", "gold"}

_ROLES = """rater annotator labeler labeller worker coder judge observer reviewer participant user
    expert dermatologist derm grader reader assessor evaluator clinician doctor dr nurse"""
# These hold small numbers that are no ratings, whoever gave them: rater1_confidence.
_MEASURES = """confidence conf certainty difficulty quality blur blurriness sharpness focus
    brightness exposure lighting illumination glare contrast resolution diameter size width height
    area weight bmi severity complete completed completion progress finished status duration
    seconds secs minutes time timestamp date year month pose yaw pitch roll angle expression
    attractiveness hair eye eyes glasses makeup occlusion note notes comment comments remark remarks
    consensus majority median mean average avg total sum std stdev variance agreement disagreement
    spread range difference diff count ita predicted prediction pred auto automated automatic
    algorithm truth standard adjudicated attention flag age sex gender race ethnicity diagnosis
    latitude longitude"""
# These describe a row, unless the header also names a rater: "rater 1, round 2".
_CONTEXT = """id row index subject round session batch group cohort rule final sd site camera
    device fold split set trial block order position sequence version wave phase arm condition
    class category region location country source mode visit folder"""
_TONES = """fair pale light ivory beige medium olive tan tans brown dark darker deep white black
    burns type tone one two three four five six seven eight nine ten"""

_ROLE_WORDS, _MEASURE_WORDS, _CONTEXT_WORDS, _TONE_WORDS = (
    frozenset(text.split()) for text in (_ROLES, _MEASURES, _CONTEXT, _TONES)
)
_SCALE_WORDS = {
    "fitzpatrick": re.compile(r"fit[sz]+(patric?k)?|fst|fsp|fspt|phototype"),
    "monk": re.compile(r"monk|mst"),
}
_NUMBERED_IMAGE = re.compile(
    r"\b(img|image|photo|pic|picture|face|stim|stimulus|item)[\s_.#-]*\d+", re.I
)


def words(header: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header)
    return set(re.findall(r"[^\W\d_]+", spaced.casefold()))


def scales_named(header: str) -> set[str]:
    found = words(header)
    return {key for key, word in _SCALE_WORDS.items() if any(map(word.fullmatch, found))}


def names_skin(header: str) -> bool:
    return bool(scales_named(header)) or bool(
        words(header) & {"skin", "tone", "skintone", "skintype"}
    )


def names_a_rater(header: str) -> bool:
    """Such as "Rater 1", "expert_b" or "r2"."""
    is_short = re.fullmatch(r"[rj][\s_.-]?\d+", header, re.I)
    return bool(is_short or words(header) & _ROLE_WORDS)


def names_an_image(header: str) -> bool:
    return bool(_NUMBERED_IMAGE.search(header.replace("_", " ")))


def names_a_measure(header: str) -> bool:
    if "@" in header:  # a rater's address, whatever its words
        return False
    is_count = re.match(r"(n|num|number)[\s_.]+[^\W\d]{2}", header, re.I)
    return bool(is_count or words(header) & _MEASURE_WORDS)


def names_no_rating(header: str) -> bool:
    is_context = "@" not in header and words(header) & _CONTEXT_WORDS and not names_a_rater(header)
    return names_a_measure(header) or bool(is_context)


def looks_like_a_person(text: str) -> bool:
    """Such as "Ann", "AB", "J. O'Neil" or an e-mail address."""
    parts = text.split()
    is_name = all(part[0].isupper() and not re.search(r"[\d_]", part) for part in parts)
    return "@" in text or (0 < len(parts) <= 3 and is_name)


def describes_a_tone(cell: str) -> bool:
    return bool(words(cell) & _TONE_WORDS)


def series(header: str) -> str | None:
    """What stays the same in a numbered run of headers, such as Q1, Q2 and Q3."""
    stem, numbers = re.subn(r"\d+", "#", header.casefold())
    return stem if numbers else None
