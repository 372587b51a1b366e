# Unpacks Debian's packages into a folder, for any release and processor. The machine's own packages, sources and
# lists are left alone. To be sourced, with $cache set.
# shellcheck shell=bash disable=SC2154,SC2016

debian_mirror() {
    local own
    own=$(grep -qs '^ID=debian' /etc/os-release && apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -1)
    echo "${JPLUMB_DEBIAN_MIRROR:-${own:-http://deb.debian.org/debian}}"
}

# debian_apt RELEASE PROCESSOR WORDS...: apt-get, with sources and lists of its own
debian_apt() {
    local state=$cache/debian/apt-$1-$2 release=$1 processor=$2
    shift 2
    local options=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o Dir::Etc::Preferences=/dev/null -o Dir::Etc::PreferencesParts=/dev/null -o "Dir::State::Lists=$state/lists"
        -o Dir::State::Status=/dev/null -o "Dir::Cache=$state" -o "APT::Architecture=$processor"
        -o "APT::Architectures=$processor" -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
    # The mirror drops the packages that a list of yesterday names.
    if [ -z "$(find "$state/updated" -mmin -360 2>/dev/null)" ]; then
        need_packages debian-archive-keyring:/usr/share/keyrings/debian-archive-keyring.gpg
        mkdir -p "$state/lists/partial"
        local source="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg target=Packages,Sources]"
        echo "deb$([ "$processor" = source ] && echo -src) $source $(debian_mirror) $release main" >"$state/sources.list"
        apt-get "${options[@]}" -o APT::Update::Error-Mode=any update
        touch "$state/updated"
    fi
    apt-get "${options[@]}" "$@"
}

# debian_unpack RELEASE PROCESSOR ROOT PACKAGES...: does not follow dependencies
debian_unpack() {
    local release=$1 processor=$2 into=$3 missing=() package downloads link
    shift 3
    for package in "$@"; do
        [ -e "$into/unpacked/$package" ] || missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    echo "Fetching ${missing[*]} of Debian $release for $processor"
    mkdir -p "$into/unpacked" "$into/usr/lib" "$into/usr/lib64"
    ln -sfn usr/lib "$into/lib"
    ln -sfn usr/lib64 "$into/lib64"
    downloads=$(mktemp -d -p "$into")
    (cd "$downloads" && debian_apt "$release" "$processor" download "${missing[@]}")
    find "$downloads" -name '*.deb' -print0 | xargs -0 -P "$(nproc)" -I {} \
        sh -c 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$2"' sh {} "$into"
    rm -r "$downloads"
    find "$into" -type l -lname '/*' ! -lname "$into/*" | while read -r link; do
        ln -sfn "$into$(readlink "$link")" "$link"
    done
    (cd "$into/unpacked" && touch "${missing[@]}")
}
