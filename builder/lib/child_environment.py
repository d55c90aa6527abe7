"""The environment variables that a child process may inherit. The rest may hold secrets."""

import os
from fnmatch import fnmatchcase

# What Python and its libraries need to start, to speak the locale and to find a temporary folder.
ALWAYS_INHERITED = """
PATH HOME USER LOGNAME TMPDIR TEMP TMP TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES
LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH
PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONUTF8 PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX
OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS MALLOC_ARENA_MAX
SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT USERNAME USERPROFILE APPDATA LOCALAPPDATA
NUMBER_OF_PROCESSORS PROCESSOR_ARCHITECTURE
"""
# What some modules need besides. A proxy's address may hold a password, so no parser gets it.
INHERITED_BY_MODULE = {
    "builder.providers.builtin.fetch": """
        HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR
        HF_ENDPOINT HF_HOME HF_HUB_* HF_XET_* XDG_CACHE_HOME
    """,
    "builder.providers.builtin.llama": "GGML_* *_VISIBLE_DEVICES HSA_OVERRIDE_GFX_VERSION",
    "webbrowser": """
        BROWSER DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_* DBUS_SESSION_BUS_ADDRESS DESKTOP_SESSION
        KDE_FULL_SESSION KDE_SESSION_VERSION WSL_INTEROP WSL_DISTRO_NAME PROGRAMFILES*
        VSCODE_IPC_HOOK_CLI
    """,
}


def environment(module: str = "") -> dict[str, str]:
    """The environment for a child that runs this module, or for any other program."""
    patterns = f"{ALWAYS_INHERITED} {INHERITED_BY_MODULE.get(module, '')}".split()
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in patterns)
    }
