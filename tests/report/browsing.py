"""Reading a page as its user sees it."""

from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    script = (
        "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility()).map(e => e.innerText)"
    )
    return [text.strip() for text in browser.execute_script(script, selector)]


def ready(browser):
    """A large report unpacks its tables after the page has loaded."""
    WebDriverWait(browser, 20, 0.02).until(lambda _: browser.execute_script("return 'ready' in document.body.dataset"))
    return browser


def visit(browser, address):
    browser.get("about:blank")
    browser.get(address)
    return ready(browser)


def follow(browser, text):
    browser.find_element(By.PARTIAL_LINK_TEXT, text).click()
    return ready(browser)
