# Stands in for vitis-run and vitis_hls. It "compiles" the C++ top into an empty module with that top's ports.
#
# Beside each command, option and reply stands where it is known from:
#   FINN    the script that FINN runs for every layer (Xilinx/finn 39f0c9a6b: templates.py, hlsbackend.py, util/hls.py)
#   hls4ml  its build_prj.tcl and vitis_backend.py (1.3.1), and the report of Vivado HLS 2020.1 among its tests
#   UG1399  AMD's manual of Vitis HLS, 2023.1 and 2024.1
#   field   logs, reports and scripts in public projects
source [file join [file dirname [info script]] common.tcl]
namespace eval tool {
  variable hidden_options_refused true
}

# hls4ml, for both commands with -reset.
command open_project -reset { set tool::project $rest }
command open_solution -reset {
  need {[info exists tool::project]} "no project is open"
  set tool::solution $tool::project/$rest
}

# FINN, with -cflags "-std=c++14 ...".
command add_files -cflags= {
  need {[file isfile $rest]} "the file $rest does not exist"
  set tool::source $rest
}

# FINN and hls4ml, for the next three. Both give them in an open solution, but for set_top.
command set_top {} {
  need {[string match "*void ${rest}(*" [contents $tool::source]]} "no $rest"
  set tool::top $rest
}
command set_part {} {
  need {[info exists tool::solution]} "no solution is open"
  set tool::part $rest
}
command create_clock -period= {
  need {[string is double -strict [dict get $option -period]]} "the period is no number"
}

# FINN, just before it gives the hidden option below.
command set_param {} {
  lassign $rest name value
  need {$name eq "hls.enable_hidden_option_error"} "there is no parameter $name"
  set tool::hidden_options_refused $value
}

# -pipeline_style: FINN and UG1399. -disable_unroll_code_size_check: FINN; UG1399 does not list it.
# -enable_auto_rewind: UG1399, and the field without a value.
command config_compile {-pipeline_style= -disable_unroll_code_size_check -enable_auto_rewind} {
  if {[dict exists $option -pipeline_style]} {
    need {[dict get $option -pipeline_style] in {stp flp frp}} "there is no such style of pipeline"
  }
  if {[dict exists $option -disable_unroll_code_size_check]} {
    need {!$tool::hidden_options_refused} "-disable_unroll_code_size_check is a hidden option"
    set tool::unrolls_freely true
  }
  if {[dict exists $option -enable_auto_rewind]} { set tool::auto_rewind true }
}

# FINN, for both options and the value.
command config_rtl {-module_auto_prefix -deadlock_detection=} {
  if {[dict exists $option -deadlock_detection]} {
    need {[dict get $option -deadlock_detection] eq "none"} "only none is known"
  }
}

# The message, and a refusal at a factor of 1,024, are from the field. The true limit depends on the loop's body.
proc check_unrolling {} {
  foreach {- simd pe} [regexp -all -inline {SIMD = (\d+);\s+static constexpr int PE = (\d+);} [contents params.hpp]] {
    if {$simd * $pe >= 1024 && ![info exists tool::unrolls_freely]} {
      error "ERROR: \[XFORM 203-504\] Stop unrolling loop in function 'xf::matvec' because it may cause large runtime\
        and excessive memory usage due to increase in code size."
    }
  }
}

# Name, direction and bits of each. NAME_TDATA, _TVALID and _TREADY, and the _V before them, are in hls4ml's report.
# Vitis 2021.2 appends nothing to NAME, and adds the outputs ap_local_block and ap_local_deadlock (field).
proc top_ports {code} {
  regexp "void $tool::top\\((\[^)\]*)\\)" $code - parameters
  set ports [concat {ap_clk in 1 ap_rst_n in 1} [setting MORE_PORTS]]
  foreach {- bytes name} [regexp -all -inline {Port<(\d+)>::Stream& (\w+)} $parameters] {
    need {[string match "*INTERFACE axis port = $name\n*" $code]} "$name is no AXI stream"
    lassign [expr {[string match {[sw]*} $name] ? "in out" : "out in"}] forward back
    append name [setting SUFFIX]
    lappend ports ${name}_TDATA $forward [expr {8 * $bytes}]
    lappend ports ${name}_TVALID $forward 1
    lappend ports ${name}_TREADY $back 1
  }
  return $ports
}

# Each function has a report of its own, with these two tags and these words for its type (field).
# That a rewinding loop flushes only under -enable_auto_rewind is from UG1399.
proc process_report {} {
  set style [expr {[info exists tool::auto_rewind] ? "flp" : "stp"}]
  return "<profile><PerformanceEstimates>
<PipelineType>loop auto-rewind [setting STYLE $style] (delay=1 cycles)</PipelineType>
<SummaryOfLoopLatency><loop><PipelineDepth>[setting STAGES 5]</PipelineDepth></loop></SummaryOfLoopLatency>
</PerformanceEstimates></profile>"
}

# FINN and hls4ml. The folders syn/verilog and syn/report, and the tags of RtlPorts, are hls4ml's.
command csynth_design {} {
  need {[info exists tool::part]} "no part is set"
  set code [contents $tool::source]
  foreach {- header} [regexp -all -inline {#include "([^"]+)"} $code] {
    need {[file isfile $header]} "the header $header does not exist"
  }
  check_unrolling

  foreach {name way bits} [top_ports $code] {
    lappend declared "${way}put \[$bits-1:0\] $name"
    append described "<RtlPorts>\n<name>$name</name>\n<Type>pointer</Type>\n"
    append described "<Dir>$way</Dir>\n<Bits>$bits</Bits>\n</RtlPorts>\n"
  }
  set made $tool::solution/syn
  save $made/verilog/$tool::top.v "module $tool::top ([join $declared ,]); ${tool::top}_rom rom (); endmodule\n"
  # A table is a module of its own, whose contents are in a .dat file beside it (field).
  save $made/verilog/${tool::top}_rom.v "module ${tool::top}_rom; localparam FILE = \"rom.dat\"; endmodule\n"
  save $made/verilog/rom.dat 0

  set report [contents [setting FILES]/csynth.xml]
  set report [string map [list <InterfaceSummary> <InterfaceSummary>$described] $report]
  save $made/report/${tool::top}_csynth.xml $report
  save $made/report/from_port_csynth.xml [process_report]
}

# vitis-run: a log of 2024.2 (field), and hls4ml. vitis_hls: FINN, which leaves the -f out; AMD's examples give it.
set flags [dict get {vitis-run "--mode hls --tcl" vitis_hls -f} [setting PROGRAM]]
need {[lrange $argv 0 end-1] eq $flags} "[setting PROGRAM] takes no $argv"
run_script [lindex $argv end]
