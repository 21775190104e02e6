"""The works that the methods text cites."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Source(NamedTuple):
    key: str
    authors: str  # as cited in a sentence
    kind: str
    fields: Mapping[str, str]

    @property
    def citation(self) -> str:
        return f"{self.authors}, {self.fields['year']}"

    @property
    def bibtex(self) -> str:
        lines = "".join(f"  {name} = {{{value}}},\n" for name, value in self.fields.items())
        return f"@{self.kind}{{{self.key},\n{lines}}}\n"


def _article(key: str, authors: str, **fields: str) -> Source:
    return Source(key, authors, "article", fields)


METHOD = _article(
    "krishnapriya2021",
    "Krishnapriya et al.",
    author="Krishnapriya, K. S. and King, Michael C. and Bowyer, Kevin W.",
    title="Analysis of Manual and Automated Skin Tone Assignments for Face Recognition"
    " Applications",
    journal="arXiv preprint arXiv:2104.14685",
    year="2021",
)
FITZPATRICK = _article(
    "fitzpatrick1988",
    "Fitzpatrick",
    author="Fitzpatrick, Thomas B.",
    title="The validity and practicality of sun-reactive skin types {I} through {VI}",
    journal="Archives of Dermatology",
    volume="124",
    number="6",
    pages="869--871",
    year="1988",
    doi="10.1001/archderm.1988.01670060015008",
)
MONK = Source(
    "monk2019",
    "Monk",
    "misc",
    {
        "author": "Monk, Ellis",
        "title": "{Monk Skin Tone Scale}",
        "year": "2019",
        "url": "https://skintone.google",
    },
)
ITA = _article(
    "chardon1991",
    "Chardon et al.",
    author="Chardon, A. and Cretois, I. and Hourseau, C.",
    title="Skin colour typology and suntanning pathways",
    journal="International Journal of Cosmetic Science",
    volume="13",
    pages="191--208",
    year="1991",
    doi="10.1111/j.1467-2494.1991.tb00561.x",
)
HUE = Source(
    "thong2023",
    "Thong et al.",
    "inproceedings",
    {
        "author": "Thong, W. and Joniak, P. and Xiang, A.",
        "title": "Beyond Skin Tone: A Multidimensional Measure of Apparent Skin Color",
        "booktitle": "Proceedings of the IEEE/CVF International Conference on Computer Vision",
        "pages": "4903--4913",
        "year": "2023",
    },
)
DLIB = _article(
    "king2009",
    "King",
    author="King, Davis E.",
    title="Dlib-ml: A Machine Learning Toolkit",
    journal="Journal of Machine Learning Research",
    volume="10",
    pages="1755--1758",
    year="2009",
)
BISENET = Source(
    "yu2018",
    "Yu et al.",
    "inproceedings",
    {
        "author": "Yu, Changqian and Wang, Jingbo and Peng, Chao and Gao, Changxin and Yu, Gang"
        " and Sang, Nong",
        "title": "{BiSeNet}: Bilateral Segmentation Network for Real-time Semantic Segmentation",
        "booktitle": "European Conference on Computer Vision",
        "year": "2018",
    },
)
ALPHA = _article(
    "hayes2007",
    "Hayes and Krippendorff",
    author="Hayes, Andrew F. and Krippendorff, Klaus",
    title="Answering the Call for a Standard Reliability Measure for Coding Data",
    journal="Communication Methods and Measures",
    volume="1",
    number="1",
    pages="77--89",
    year="2007",
    doi="10.1080/19312450709336664",
)
GAPS = _article(
    "newcombe1998",
    "Newcombe",
    author="Newcombe, Robert G.",
    title="Interval estimation for the difference between independent proportions: comparison of"
    " eleven methods",
    journal="Statistics in Medicine",
    volume="17",
    number="8",
    pages="873--890",
    year="1998",
)
OF_SCALES = {"fitzpatrick": FITZPATRICK, "monk": MONK}
