import shutil

import pytest


@pytest.fixture(params=["clang++", "g++"])
def each_compiler(request, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("CXX", request.param)
    return request.param


@pytest.fixture
def any_compiler(monkeypatch):
    if not (shutil.which("clang++") or shutil.which("g++")):
        pytest.skip("no C++ compiler is installed: the C++ tests need clang++ or g++")
    monkeypatch.delenv("CXX", raising=False)
