"""Heuristics that recognize personal names, and headers of columns that refer to people."""

import re
import unicodedata

# Frequent names of many languages that are rarely anything else.
_GIVEN_NAME_TEXT = """
    aaron abdul abigail adam adrian agnes agnieszka ahmad ahmed aisha akira alan albert alberto
    alejandra alejandro alessandro alex alexander alexandra alexei alfred ali alice alicia alison
    amanda amelia amina amir amit amy ana anders andre andrea andreas andrei andres andrew andrzej
    andy angela anil anita anja anjali ann anna anne anthony anton antonio arjun arthur arun ashley
    astrid ava ayse barbara barry beatriz ben benjamin bernard beth betty beverly bianca billy bjorn
    bob bobby boris brandon brenda brian bruce bruno bryan camila camille carl carla carlos carmen
    carol caroline carolyn catherine cecilia charles charlie cheryl chiara chloe chris christina
    christine christopher cindy claire clara claudia colin craig cristina cynthia dan daniel daniela
    danielle dave david deborah debra deepak denise dennis derek diana diane diego dieter dmitri
    donald donna doris dorothy douglas dylan eduardo edward elena eli elijah elisa elizabeth ella
    ellen emily emma emmanuel enrique eric erica erik erin esther ethan eva evelyn fatima fatma
    felipe felix fernanda fernando finn fiona frances francesca francesco francisco francois franz
    fred gabriel gabriela gary george gerald gina giovanni giulia giuseppe gloria gordon graham greg
    gregory greta hana hannah hans harold harry hassan heather heidi helen helga henrik henry
    hiroshi hugo hussein ian ibrahim igor ines ingrid irene irina isaac isabel isabella isabelle
    ivan ivo jacob jacqueline jacques jake james jamie jane janet janice jason javier jeff jeffrey
    jennifer jenny jens jeremy jerry jesse jessica jill jim jing joan joanna joao joe joel johan
    johanna johannes john jon jonas jonathan jorge jose josef joseph josh joshua joyce juan judith
    judy julia julian julie jurgen justin karen karim karin karl katarzyna kate katherine kathleen
    kathryn katie keith kelly ken kenji kenneth kevin khalid kimberly klaus kofi krzysztof kwame
    kyle larry lars laura lauren laurent lawrence leah leila lena leo leon leonardo liam linda lisa
    liz lorenzo louis louise luca lucas lucia lucy luis luisa lukas luke magdalena mahmoud manuel
    marc marco marcos marcus margaret maria mariam marie marilyn mario marko markus marta martha
    martin martina mary mateo matt matteo matthew matthias maya megan mehmet mei melanie melissa mia
    michael michel michelle miguel mike mikhail ming miriam mohamed mohammad mohammed monica monika
    muhammad mustafa nadia nancy naomi natalia natalie natasha nathan neha neil nicholas nick
    nicolas nicole nikolai nina noah nora olga oliver olivia omar oscar pablo pamela paola paolo
    patricia patrick paul paula pavel pedro pete peter petra philip philippe pierre piotr pooja
    priya rachel rafael rahul raj rajesh ralph ramon raul ravi raymond rebecca ricardo richard rick
    rita robert roberto rodrigo roger rohan ronald rosa roy russell ruth ryan sabine sally sam
    samantha samir samuel sandra sanjay sara sarah scott sean sebastian sergei sergio sharon shirley
    silvia simon simone sofia sonia sophia sophie stefan stephanie stephen steve steven sunil suresh
    susan susanne sven svetlana takashi tanya tariq tatiana ted teresa terry theresa thomas tim
    timothy tina tobias todd tom tomas tomasz tony tyler ursula uwe valentina vanessa vera veronica
    victor vijay vikram viktor vincent vladimir walter wayne wei wendy werner william wolfgang
    xavier yasmin youssef yuki yuri yusuf yvonne zachary zainab zoe
"""
_SURNAME_TEXT = """
    adams ahmed ali allen alvarez anderson andersson bailey bauer becker bennett bernard bianchi
    campbell carter castillo castro chang chavez chen choi clark cohen collins costa cruz davies
    davis demir diaz doe dubois dupont edwards evans fernandez ferreira fischer flores garcia gomez
    gonzalez gupta gutierrez hansen harris hernandez hoffmann huang hughes hussain ito ivanov
    ivanova jackson jansen jensen jimenez johansson johnson jones kato kaya kelly khan kim kobayashi
    koch kowalski kumar larsen lee levy lewis li lin liu lopez martin martinez mehta mendoza meyer
    miller mitchell moore morales moreau moreno morris mueller muller murphy myers nakamura nelson
    nguyen nielsen novak nowak okafor oliveira olsen ortiz parker patel pereira perez peterson
    petrov pham phillips popov ramirez ramos rao reddy reyes richardson richter rivera roberts
    robinson rodriguez rogers romano romero rossi ruiz russo sanchez sanders santos sato schmidt
    schneider schulz shah sharma silva singh smith souza stewart sullivan suzuki takahashi tanaka
    taylor thomas thompson torres tran turner wagner walker wang watanabe watson weber williams
    wilson wong wright wu xu yamamoto yang yilmaz zhang zhao zhou
"""
# Names that are also places or ordinary words. It takes two to suggest a person: `Mark Brown`.
_AMBIGUOUS_NAME_TEXT = """
    ada austin baker bell bill black brown charlotte cook cooper dev eve fisher florence ford fox
    frank grace gray green hall hill hunter jack jean jordan king long mark mason max may morgan
    park pat price reed rob rose ruby stone sue tan victoria ward white will wood young
"""
_GIVEN_NAMES, _SURNAMES = frozenset(_GIVEN_NAME_TEXT.split()), frozenset(_SURNAME_TEXT.split())
COMMON_NAMES = _GIVEN_NAMES | _SURNAMES
_ALL_NAMES = COMMON_NAMES.union(_AMBIGUOUS_NAME_TEXT.split())

_HONORIFIC = re.compile(r"\s*(Mr|Mrs|Ms|Dr|Prof|Herr|Frau|Mme)\b")
# A phrase with one of these words is a place or an organization, even if named for someone.
_NON_PERSONAL_WORD = re.compile(
    "san|santa|sao|saint|st|fort|port|lake|mount|new|los|las|university|college|school|institute|"
    "hospital|cent(er|re)|county|city|town|street|road|avenue|square|island|beach|bay|arbor|"
    "airport|building|inc|ltd|llc|gmbh|corp|company|bank|foundation"
)
_MAX_NAME_WORD_COUNT = 4

# The patterns below match a header's words, separated by single spaces.
# A column named for one of these roles holds the person who has it.
_ROLE = (
    "manager|mgr|supervisor|boss|author|coauthor|owner|creator|assignee|reporter|reviewer|approver|"
    "editor|mentor|advis[eo]r|teacher|instructor|tutor|coach|doctor|physician|recruiter|referrer|"
    "sender|recipient|spouse|mother|father|guardian|ceo|founder|inventor|maintainer|salesperson|"
    "team ?lead(er)?|(reports|reporting|assigned) ?to|[a-z]+ed by|vorgesetzter?"
)
# A column named for one of these may instead describe the node, as in `customer`: retail.
_PERSON = (
    "person|employee|emp|staff|worker|user|member|customer|client|patient|student|contact|parent|"
    "child|partner|friend|colleague|player|actor|artist|director|agent|leader|lead|head|rep|"
    "candidate|applicant|participant|respondent|holder|buyer|seller|mitarbeiter"
)
_NAME_PART = "first|last|full|given|family|middle|maiden|sur|fore|nick|screen|display|real|legal"
_NAME_HEADER = re.compile(
    rf"(.* )?({_NAME_PART}|{_ROLE}|{_PERSON})( ?s)? ?names?|[fl]? ?names?"
    rf"|names? (of )?(the )?({_NAME_PART}|{_ROLE}|{_PERSON})"
    r"|(.* )?((vor|nach|familien)name|prenom|apellidos?|cognome)|nom|nombre|nome"
)
_REFERENCE_HEADER = re.compile(
    rf"(.* )?(({_ROLE})|({_ROLE}|{_PERSON}) ?(id|uid|no|nr|number|login|handle|initials))"
)
# These words make a header a quantity or a flag: `years as manager`, `is owner`.
_QUANTITY_WORD = re.compile(r"\b(is|has|as|per|with|since|under|of|n|num|count|years|rating)\b")
_THING_HEADER = re.compile(
    "(.* )?(city|town|county|state|country|region|location|office|site|street|airport|school|"
    "university|company|employer|brand|make|model|product|colou?r|language)( name)?"
)


def split_normalized_words(text: str) -> list[str]:
    """Split text into words that do not depend on letter case, accents or punctuation.

    Args:
        text: Any text.

    Returns:
        Its runs of letters and digits, in lower case.
    """
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return re.findall(r"[^\W_]+", text.casefold())


def resembles_full_name(text: str) -> bool:
    """Test for the forms `Ann Gray`, `Gray, Ann`, `ann.smith`, `A. Smith` and `Dr. Gray`.

    Args:
        text: A category level, a tag or a node id.

    Returns:
        Whether it has two to four words that suggest a person.
    """
    surname, _, given_names = text.partition(",")
    words = split_normalized_words(f"{given_names} {surname}")
    if not 2 <= len(words) <= _MAX_NAME_WORD_COUNT or not "".join(words).isalpha():
        return False
    if any(_NON_PERSONAL_WORD.fullmatch(word) for word in words):
        return False
    first, last = words[0], words[-1]
    if first in _GIVEN_NAMES or last in _SURNAMES or _HONORIFIC.match(text):
        return True
    return (first in _ALL_NAMES or len(first) == 1) and last in _ALL_NAMES


def is_personal_header(header: str, *, is_numeric: bool) -> bool:
    """Test whether a header announces personal names or references to people.

    Args:
        header: A column's name.
        is_numeric: Whether the column holds numbers, for which a plural (`authors`) is a count.

    Returns:
        True for `Manager Name`, `last_name`, `owner` and `parent_id`; False for `department name`,
        `manager level` and `years as manager`.
    """
    words = _normalize_header(header)
    if _NAME_HEADER.fullmatch(words):
        return True
    words = words if is_numeric else words.removesuffix("s")
    return bool(_REFERENCE_HEADER.fullmatch(words)) and not _QUANTITY_WORD.search(words)


def is_thing_header(header: str) -> bool:
    """Test whether a header announces places, organizations or products.

    Args:
        header: A column's name.

    Returns:
        True for `city` or `product name`, whose values may be named for people.
    """
    return bool(_THING_HEADER.fullmatch(_normalize_header(header)))


def _normalize_header(header: str) -> str:
    """Split camel case, and drop numbers and parentheses: `LineManager2` gives `line manager`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|\d+|\(.*\)", " ", header)
    return " ".join(split_normalized_words(spaced))
