# The static library is made with ld -r and objcopy, which cannot hide names in LTO objects.
%global _lto_cflags %{nil}
%global make_settings PREFIX=%{_prefix} LIBDIR=%{_libdir} CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"

Name:           rdmatop
Version:        0.2.0
Release:        1%{?dist}
Summary:        Live monitor for RDMA ports and the processes that use them
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libnl-route-3.0)
BuildRequires:  pkgconfig(ncursesw)
# Loaded only for --listen.
Recommends:     libmicrohttpd.so.12()(%{__isa_bits}bit)

%description
rdmatop shows the traffic, errors and processes of InfiniBand, RoCE, iWARP and
EFA ports, on one node or on many through ssh. It also records, checks a
node's health and exports to Prometheus.

%package libs
Summary:        Library that measures RDMA ports from inside a program

%description libs
librdmatop samples the RDMA ports while a program runs, and attributes their
traffic to spans that the program names.

%package devel
Summary:        Development files for librdmatop
Requires:       %{name}-libs%{?_isa} = %{version}-%{release}

%description devel
The header, static library and pkg-config file of librdmatop.

%prep
%setup -q

%build
%make_build %{make_settings}

%install
%make_install %{make_settings}
chmod 755 %{buildroot}%{_libdir}/librdmatop.so.%{version}
echo '%{_includedir}/rdmatop.h' >devel.files
if [ -d %{buildroot}%{_mandir}/man3 ]; then echo '%{_mandir}/man3/*' >>devel.files; fi

%check
./rdmatop --demo --once

%post libs -p /sbin/ldconfig

%postun libs -p /sbin/ldconfig

%files
%license LICENSE
%doc CHANGELOG.md docs contrib
%{_bindir}/rdmatop
%{_mandir}/man1/rdmatop.1*
%{_datadir}/bash-completion/completions/rdmatop
%{_datadir}/fish/vendor_completions.d/rdmatop.fish
%{_datadir}/zsh/site-functions/_rdmatop

%files libs
%license LICENSE
%{_libdir}/librdmatop.so.*

%files devel -f devel.files
%{_libdir}/librdmatop.a
%{_libdir}/librdmatop.so
%{_libdir}/pkgconfig/rdmatop.pc

%changelog
* Thu Dec 31 2026 The rdmatop authors <maintainers@users.noreply.rdmatop.example> - 0.2.0-1
- See CHANGELOG.md for what has changed, and how to upgrade.

* Fri Dec 25 2026 The rdmatop authors <maintainers@users.noreply.rdmatop.example> - 0.1.0-1
- First release.
