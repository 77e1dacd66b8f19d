# shellcheck shell=bash
# Sourced by scripts that download Debian packages of another architecture or release. Adding those to the system's
# apt would upgrade its libc.

# private_apt ARCHITECTURE SOURCE...: makes an apt state in the current folder, with nothing installed, and puts the
# options that select it in the array `apt`. A source is a line such as 'deb trixie' or 'deb-src trixie'.
private_apt() {
    local architecture=$1 keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror source
    shift
    # shellcheck disable=SC2016 # $(REPO_URI) is for apt
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    mkdir -p lists/partial archives/partial
    touch status
    for source; do
        echo "${source% *} [signed-by=$keyring] ${mirror:-https://deb.debian.org/debian} ${source#* } main"
    done >sources.list
    apt=(-qq -o "Dir::State=$PWD" -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD"
        -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o "APT::Sandbox::User=$(id -un)")
    apt-get "${apt[@]}" update
}
