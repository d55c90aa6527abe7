"""The languages that have a stemmer, and how their function words show which a text is in."""

import unicodedata
from collections.abc import Set

# Words that say nothing of a subject. The languages that are written in Latin letters are told
# apart by them, so each of those needs a list.
_FUNCTION_WORDS = {
    "english": """a about after all also an and any are as at be been before being but by can could
        did do does each for from had has have he her his how i if in into is it its me must my no
        not of on or our she should so than that the their them then there these they this those to
        was we were what when where which who whom whose why will with would you your""",
    "basque": """baina bat da dago dira ditu du dute edo ere eta ez hau hori izan noiz nola non
        zein zen zer""",
    "catalan": """a al als amb aquest aquesta com de del dels el els en es és ha hi i la les més no
        o per però quan que què quin quina són un una""",
    "czech": """a ale by byl co do i jak jaká jaké jaký jako je jsou k kde kdy který která které na
        nebo není o od po pro při s se to u v ve z za ze že""",
    "danish": """af at blev bliver de den der det du efter eller en er et for fra har hvad hvem
        hvilken hvor hvordan hvornår i ikke jeg kan med og om på skal som til ved vi""",
    "dutch": """aan als bij dan dat de deze die dit door een en er had heb hebben heeft het hoe
        hoeveel ik in is je kan maar met mijn moet na naar niet of om ook op over te tot u uit van
        voor waar wanneer was wat we welke werd wie wij worden wordt zijn""",
    "esperanto": """al aŭ ĉu de en estas kaj ke kie kiel kio kiu kun la mi ne ni pri por sed
        tio""",
    "estonian": """aga ei et ja ka kas kes kui kuidas kus me millal mis ning oli oma on see või""",
    "finnish": """ei että he ja jälkeen joka jos kanssa kuin kuinka kun me mikä milloin missä miten
        mitä mukaan mutta myös ne oli olla on ovat se sekä sen tai tämä voi""",
    "french": """à a au aux avec ce ces cette combien comment d dans de des du elle en est et être
        il ils j je l la le les leur ma mes mon n ne nous on ont ou où par pas peut pour pourquoi qu
        quand que quel quelle quelles quels qui sa se ses son sont sur un une vos votre vous""",
    "german": """aber als also am an auch auf aus bei beim bis das dass dem den der des die diese
        dieser durch ein eine einem einen einer eines er es für gibt haben hat ich im in ist kann
        man mein meine mit muss nach nicht oder sich sie sind so über um und vom von vor wann war
        warum was welche welcher welches wenn wer werden wie will wir wird wo wurde zu zum zur""",
    "hungarian": """a az azt csak de egy és ez ha hogy hogyan hol is kell lehet meg mennyi mi mikor
        mint nem után vagy van volt""",
    "indonesian": """adalah akan apa atau bagaimana berapa dalam dan dapat dari dengan di ini itu
        kapan ke oleh pada saya tidak untuk yang""",
    "irish": """ach ag agus an ar atá bhfuil bhí cad chun conas do go i is le leis na ní nó sa seo
        sin tá""",
    "italian": """a agli ai al all alla alle che chi ci come con cosa d da dal dalla degli dei del
        dell della delle di dove e è gli ha hanno i il in l la le lo nei nel nella non o per più
        può qual quale quali quando quanto questa questo se si sono su sul sulla un una uno""",
    "lithuanian": """apie ar arba bet buvo į ir iki iš kad kada kaip kas koks kur nuo per po su tai
        už yra""",
    "norwegian": """å at av ble blir de den der det du eller en er et etter for fra har hva hvem
        hvilken hvor hvordan i ikke jeg kan med når og om på skal som til ved vi""",
    "polish": """a ale być co czy dla do gdzie i jak jaka jaki jakie jest kiedy która które który
        lub na nie o od oraz po przez przy są się to w we z za ze że""",
    "portuguese": """a à ao aos as com como da das de do dos e é em foi há mais meu minha na não nas
        no nos o onde os ou para pela pelo por quais qual quando quanto que são se seu sua um
        uma""",
    "romanian": """a al ale când care ce cu cum că de din după este fi în la mai nu o pe pentru prin
        sau se sunt să și şi un unde unei unui""",
    "serbian": """ali bi da do gde gdje i ili iz je kada kako kao koja koje koji na ne od po sa se
        su što šta to u za""",
    "sesotho": """ba bona empa ha hape ho hore joang ka kapa ke le mme tsa tse ya""",
    "spanish": """a al como cómo con cual cuál cuáles cuando cuándo cuánto cuántos de del donde
        dónde el en entre es esta está este fue ha hay la las lo los más me mi no o para pero por
        puede puedo que qué quién se sin sobre son su sus un una y""",
    "swedish": """är att av de den det du efter eller en ett finns för från har hur i inte jag kan
        med när och om på ska som till vad var vem vi vid vilka vilken""",
    "turkish": """ama bir bu da daha de değil en gibi hangi her için ile ise kaç kadar mi mı nasıl
        ne nedir nerede olan olarak sonra ve veya""",
    "arabic": """أن أو أين إلى إن التي الذي الى على عن في كان كم كيف لا ما ماذا متى مع من هذا هذه
        هل هو هي و""",
    "greek": """από για δεν είναι η θα και με να ο οι ποια ποιο πότε που πώς σε στη στην στο τα τη
        την της τι το τον του των""",
    "hindi": "और कब का कि की के कैसे को क्या ने पर में यह से है हैं",
    "persian": "از است این آن با برای به چگونه چه در را که و یک",
    "russian": """а без бы был была были было в во где для до если за и из или к как какая какие
        какой когда кто ли мне можно на не но о об от по при с сколько со у что это я""",
}
FUNCTION_WORDS = {language: frozenset(text.split()) for language, text in _FUNCTION_WORDS.items()}
ALL_FUNCTION_WORDS = frozenset[str]().union(*FUNCTION_WORDS.values())
# Function words of other languages that English texts often have.
_ALSO_ENGLISH = """al ale am bat care co com come comment d door dove e ha hat hay j l man met
    mint n non o over par per pour pro s see sin son u v van volt w war z"""
ENGLISH_LOOKING = FUNCTION_WORDS["english"].union(_ALSO_ENGLISH.split())

# By the first word of the names of their letters in Unicode.
BY_SCRIPT = {
    "ARABIC": ("arabic", "persian"),
    "ARMENIAN": ("armenian",),
    "CYRILLIC": ("russian", "serbian"),
    "DEVANAGARI": ("hindi", "nepali"),
    "GREEK": ("greek",),
    "HEBREW": ("yiddish",),
    "TAMIL": ("tamil",),
}
_NOT_LATIN = {language for group in BY_SCRIPT.values() for language in group} - {"serbian"}
LATIN = tuple(language for language in FUNCTION_WORDS if language not in _NOT_LATIN)
FOREIGN = tuple(language for language in LATIN if language != "english")
# Stands among a text's languages if it has too few function words to rule the others out.
UNKNOWN = "unknown"
# So many different function words settle a text's language.
TELLING_COUNT = 4
# So many more show a second language, however much there is of the first.
SECOND_LANGUAGE_COUNT = 8


def languages_of(words: Set[str]) -> list[str]:
    """The languages in Latin letters that a text with these words may be in, likeliest first."""
    present = ALL_FUNCTION_WORDS & words
    found = {language: FUNCTION_WORDS[language] & present for language in LATIN}
    first = max(LATIN, key=lambda language: len(found[language]))
    count = len(found[first])
    if not count:
        return [UNKNOWN]
    languages = [first]
    for language in LATIN:
        others = found[language] - found[first]
        is_close = len(found[language]) >= 0.75 * count
        if language != first and (is_close or len(others) >= min(count / 2, SECOND_LANGUAGE_COUNT)):
            languages.append(language)
    if count < TELLING_COUNT and languages != ["english"]:
        languages.append(UNKNOWN)
    if UNKNOWN in languages and present <= ENGLISH_LOOKING and all(map(str.isascii, words)):
        # "Is" and "in" are Dutch too, but most texts that have no more than those are English.
        return ["english", UNKNOWN] if found["english"] else [UNKNOWN]
    return languages


def of_script(word: str) -> tuple[str, ...]:
    """The languages that a word's script is used for, or none if it is in Latin letters."""
    return BY_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0], ())
