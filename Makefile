CACHE = $(or $(JPLUMB_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/jplumb)
PYTHON = $(CACHE)/python/bin/python
CMAKE_FLAGS ?=

# ARCH=aarch64 cross-builds into build/aarch64, and tests that under qemu. JDK=N tests that JDK alone.
ARCH = $(shell uname -m)
JDK =
IS_CROSS = $(filter-out $(shell uname -m),$(ARCH))
CROSS_FLAGS = -DCMAKE_TOOLCHAIN_FILE=packaging/toolchain.cmake -DJPLUMB_PROCESSOR=$(ARCH) -DJPLUMB_STATIC=ON \
              -DJPLUMB_LIBRARIES="$(CACHE)/debian/libraries-$(ARCH)" -DJPLUMB_HELP_COMMAND="$(CURDIR)/build/bin/jplumb"
PRODUCT = build$(if $(IS_CROSS),/$(ARCH))
CHOICE = JPLUMB_ARCH=$(ARCH) JPLUMB_JDK=$(JDK)

# $(call build,FOLDER,FLAGS,TARGET)
build = cmake -S . -B $(1) --no-warn-unused-cli -DCMAKE_RULE_MESSAGES=OFF $(CMAKE_FLAGS) $(2) >/dev/null && \
        cmake --build $(1) --parallel $(shell nproc) --target $(3) -- --no-print-directory --quiet

.PHONY: all demo test test-long test-platforms unit races faulty lint fuzz soak bench docs packages install clean

all:
	@scripts/setup.sh build
	@$(call build,build,,all)
ifneq ($(IS_CROSS),)
	@scripts/setup.sh libraries $(ARCH)
	@$(call build,$(PRODUCT),$(CROSS_FLAGS),all)
endif

demo: all
	@scripts/setup.sh demo
	@scripts/demo.sh "$(CACHE)"

unit:
	@scripts/setup.sh test
	@$(call build,build/address,-DJPLUMB_SANITIZE='address$(comma)undefined',unit_tests)
	@$(call build,build/thread,-DJPLUMB_SANITIZE=thread,test_ring)
	ctest --parallel $(shell nproc) --test-dir build/address --output-on-failure
	setarch -R build/thread/bin/test_ring

races:
	@scripts/setup.sh test
	@$(call build,build/thread,-DJPLUMB_SANITIZE=thread,test_profile)
	setarch -R build/thread/bin/test_profile

faulty: all
	@$(call build,$(PRODUCT),,jplumb-faulty)

test: faulty unit
	$(PYTHON) -m pytest -m 'not long and not longest'

EMULATED_JDKS = $(or $(JDK),8 11 17 21 25)
MARKS ?= $(if $(IS_CROSS),emulated,$(if $(JDK),not longest,long or longest))
test-long: faulty
	@scripts/setup.sh test
	@scripts/setup.sh $(if $(IS_CROSS),emulated $(EMULATED_JDKS),jdks $(JDK) $(if $(JDK)$(findstring not longest,$(MARKS)),,28))
	$(CHOICE) $(PYTHON) -m pytest -m '$(MARKS)' $(if $(JDK),tests/jvm tests/sources) $(PYTEST_FLAGS)

test-platforms:
	$(MAKE) test-long JDK=27 MARKS=slice
	$(MAKE) test-long JDK=25 MARKS='slice and emulated' ARCH=aarch64

lint: all
	@scripts/setup.sh lint
	@scripts/lint.sh "$(CACHE)"

FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= jfr collapsed classfile elf options text
fuzz: all
	@scripts/setup.sh lint
	@$(call build,build/fuzz,-DCMAKE_C_COMPILER=clang -DJPLUMB_SANITIZE='fuzzer-no-link$(comma)address$(comma)undefined',fuzzers)
	@scripts/fuzz.sh $(FUZZ_SECONDS) $(FUZZ_TARGETS)

soak: all
	@scripts/setup.sh test
	@scripts/setup.sh soak
	@scripts/setup.sh $(if $(IS_CROSS),emulated $(EMULATED_JDKS),jdks $(or $(JDK),22 23 24 26 27))
	$(CHOICE) PYTHONPATH=tests $(PYTHON) -m soak $(SOAK)

bench: all
	@scripts/setup.sh test
	PYTHONPATH=tests $(PYTHON) bench/run.py $(BENCH)

docs: all
	build/bin/jplumb help --markdown >docs/options.md

packages: all
	@scripts/setup.sh packages
	@scripts/packages.sh "$(CACHE)"

PREFIX ?= /usr/local
install: all
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build

comma = ,
