"""Knows a page that answers 200 and is not the page: a sign-in, a check, an error or a shell."""

import re
from urllib.parse import unquote, urlsplit

from builder.accounts.models import digest
from builder.knowledge.normalize import skeleton
from builder.knowledge.sites.link_lists import ADDRESS
from builder.knowledge.sites.outcomes import PageProblem
from builder.knowledge.sites.parsed_page import ParsedPage

# Lengths are in bytes, so a Chinese character is as three letters. A help page about signing in
# or about an error has more to say than this.
MAX_NOTICE_LENGTH = 600
MAX_SHELL_LENGTH = 200
MAX_APOLOGY_LENGTH = 60
# Longer than "maintenance", which a notice has in its address too.
MIN_SUBJECT_LENGTH = 12
TITLE_BREAK = re.compile(r" [-–—|·:»] |[|｜_：]|: ")
SIGN_IN = re.compile(
    r"(please )?(sign|log) ?(in|on)( required| to continue| to your account)?"
    r"|authentication required|single sign-on|(请先?|用户|账[号户]|会员)?登[录入錄]|统一身份认证"
)
SIGN_IN_SEGMENT = re.compile(
    r"(?i)[/.](\w+[-_])?(log-?in|log-?on|sign[-_]?in|sso|saml|oauth2?|auth|passport)([/.]|$)"
)
BOT_CHECK = re.compile(
    r"just a moment|attention required|(checking|verifying) (your browser|you are human).*"
    r"|are you (a )?(robot|human)|(human|bot) verification|verify (that )?you are (a )?human"
    r"|captcha|security check|one more step|人机验证|安全验证|请完成验证"
)
NOT_FOUND = re.compile(
    r"(oops\W* |sorry\W* |error )?(404\W*)?((this |the )?(page|article|file) )?"
    r"(not found|(was not|cannot be|could not be|can.t be) found|does(n.t| not) exist)( \W*404\W*)?"
    r"|(error )?404( error)?"
    r"|(404 ?)?(页面|頁面|文章)(不存在|未找到|找不到了?)|找不到(页面|网页|頁面)"
)
NOT_FOUND_SENTENCE = re.compile(
    r"(?im)^(sorry|oops|it looks like|很?抱歉|对不起)?\W*(nothing was found at"
    r"|(the|this|that) (requested )?(page|article|product)( you [\w' ]{1,30}?)?"
    r" ((was not|cannot be|could not be|can.t be) found|does(n.t| not) exist|no longer exists)"
    r"|(该|此|[您你]要?\w{2}的)(页面|文章|商品|内容|信息)(不存在|已被?删除|已下架))"
)
ERROR = re.compile(
    r"(error )?(40[13]|50[0234])( error)?|(an? )?(\w+ )?error( (has )?occurred)?|oops"
    r"|(\d{3} )?(internal server error|bad gateway|gateway time-?out|forbidden|unauthorized)"
    r"|(\d{3} )?(service |site )?(temporarily )?unavailable|access denied"
    r"|(sorry\W* |oops\W* )?something went wrong|error establishing a database connection"
    r"|(site |we.re |we are )?(under|down for|undergoing) (scheduled )?maintenance"
    r"|maintenance mode|we.ll be (right )?back( soon| shortly)?|welcome to nginx"
    r"|(系统|网站|站点|服务器)?(正在维护|维护中|升级中)|(系统|网站)维护|服务器?(错误|异常|不可用)|出错了"
)
FAULT = re.compile(
    r"(?i)something went wrong|try again (later|soon|in a)|we.ll be right back"
    r"|(are|is|.re) (currently )?(down for|under|undergoing) (\w+ )?maintenance"
    r"|(service|site|server|page) (is )?(temporarily |currently )?unavailable"
    r"|(unexpected|internal|server|fatal|database) error"
    r"|an error (has )?occurred|uncaught \w*(exception|error)|sqlstate|traceback \(most recent"
    r"|connection refused|稍后[再重]试|维护中|正在维护|系统(繁忙|错误|异常)"
)
NEEDS_SCRIPTS = re.compile(
    r"(?im)(enable|turn on|requires?|needs?|without) javascript|javascript (is|must be) "
    r"|(启用|开启) ?javascript|^(loading|正在加载|加载中)(\W*|.{0,40}(\.\.\.|…))$"
)


def check(page: ParsedPage, url: str) -> None:
    """Raises PageProblem if this is only a notice, in the place of the page that was asked for."""
    text = ADDRESS.sub("", page.text)
    length = len(text.encode())
    if page.has_password and _is_titled(page, url, SIGN_IN):
        raise PageProblem("sign_in")
    if length > MAX_NOTICE_LENGTH:
        return
    if page.has_bot_check or _is_titled(page, url, BOT_CHECK):
        raise PageProblem("bot_check")
    if page.has_password or (_is_titled(page, url, SIGN_IN) and length <= MAX_SHELL_LENGTH):
        raise PageProblem("sign_in")
    body = "".join(line for line in text.split("\n") if not line.startswith("#"))
    gives_no_advice = len(body.encode()) <= MAX_APOLOGY_LENGTH or FAULT.search(body)
    if _says_only(page, NOT_FOUND_SENTENCE) or (
        gives_no_advice and _is_titled(page, url, NOT_FOUND)
    ):
        raise PageProblem("missing")
    if gives_no_advice and _is_titled(page, url, ERROR):
        raise PageProblem("error_page")
    is_shell = page.has_empty_mount or NEEDS_SCRIPTS.search(text) or not has_words(page.lines)
    if length <= MAX_SHELL_LENGTH and page.has_scripts and is_shell:
        raise PageProblem("scripts")


def sounds_like_fault(text: str) -> bool:
    """Whether a text may be an error's. It is too little to refuse a page that is new."""
    text = ADDRESS.sub("", text)
    if len(text.encode()) > MAX_NOTICE_LENGTH:
        return False
    headings = [_name(line) for line in text.split("\n") if line.startswith("#")]
    is_titled = any(ERROR.fullmatch(each) or NOT_FOUND.fullmatch(each) for each in headings)
    return is_titled or bool(FAULT.search(text))


def is_sign_in_address(url: str) -> bool:
    return bool(SIGN_IN_SEGMENT.search(url.partition("?")[0]))


def has_words(lines: list[str]) -> bool:
    """Whether any line but a heading says something."""
    return any(any(map(str.isalnum, line)) for line in lines if not line.startswith("#"))


def likeness(page: ParsedPage, url: str) -> str:
    """A digest that one notice has at every address, though it quotes that or a request's id."""
    text = ADDRESS.sub("", page.text)
    path = urlsplit(url).path
    for echo in (url, path, unquote(path), unquote(path).rstrip("/").rpartition("/")[2]):
        if len(echo) > 1:
            text = re.sub(rf"(?<!\w){re.escape(echo)}(?!\w)", "", text)
    return digest(" ".join(word for word in re.findall(r"\w+", text) if not _has_digit(word)))


def _has_digit(word: str) -> bool:
    return word.isascii() and not word.isalpha()


def _is_titled(page: ParsedPage, url: str, wording: re.Pattern[str]) -> bool:
    """Whether its title has this wording. An article about it has that in its address too."""
    slug = skeleton(unquote(urlsplit(url).path)).lower()
    subject = skeleton(page.heading).lower()
    if len(subject.encode()) >= MIN_SUBJECT_LENGTH and subject in slug:
        return False
    names = [page.title, *TITLE_BREAK.split(page.title), page.heading]
    return any(wording.fullmatch(_name(name)) for name in names)


def _name(title: str) -> str:
    return title.lower().strip("# .!?…。！")


def _says_only(page: ParsedPage, sentence: re.Pattern[str]) -> bool:
    text = ADDRESS.sub("", page.text)
    return len(text.encode()) <= MAX_SHELL_LENGTH and bool(sentence.search(text))
