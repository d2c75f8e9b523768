<?xml version="1.0" encoding="UTF-8"?>
{# TMG knows a set by its storage name. This one never changes, so that rules which use the set keep it. #}
{% set storage_name = "{44DD2430-A8A7-4A44-A758-24714015E5A0}" %}
<fpc4:Root xmlns:fpc4="http://schemas.microsoft.com/isa/config-4" xmlns:dt="urn:schemas-microsoft-com:datatypes" StorageName="FPC" StorageType="0">
  <fpc4:Build dt:dt="string">7.0.7734.100</fpc4:Build>
  <fpc4:Comment dt:dt="string"/>
  <fpc4:Edition dt:dt="int">32</fpc4:Edition>
  <fpc4:EnterpriseLevel dt:dt="int">2</fpc4:EnterpriseLevel>
  <fpc4:ExportItemClassCLSID dt:dt="string">{61A8568E-53C1-4D6D-BBD8-4F7150EB3093}</fpc4:ExportItemClassCLSID>
  <fpc4:ExportItemCompatibilityVersion dt:dt="int">2</fpc4:ExportItemCompatibilityVersion>
  <fpc4:ExportItemScope dt:dt="int">0</fpc4:ExportItemScope>
  <fpc4:ExportItemStorageName dt:dt="string">{{ storage_name }}</fpc4:ExportItemStorageName>
  <fpc4:IsaXmlVersion dt:dt="string">7.3</fpc4:IsaXmlVersion>
  <fpc4:OptionalData dt:dt="int">12</fpc4:OptionalData>
  <fpc4:Upgrade dt:dt="boolean">0</fpc4:Upgrade>
  <fpc4:ConfigurationMode dt:dt="int">0</fpc4:ConfigurationMode>
  <fpc4:Arrays StorageName="Arrays" StorageType="0">
    <fpc4:Array StorageName="{B66286F2-541B-49D8-AA8E-1160054B040E}" StorageType="0">
      <fpc4:AdminMajorVersion dt:dt="int">0</fpc4:AdminMajorVersion>
      <fpc4:AdminMinorVersion dt:dt="int">0</fpc4:AdminMinorVersion>
      <fpc4:Components dt:dt="int">-1</fpc4:Components>
      <fpc4:DNSName dt:dt="string"/>
      <fpc4:Name dt:dt="string"/>
      <fpc4:Version dt:dt="string">0</fpc4:Version>
      <fpc4:RuleElements StorageName="RuleElements" StorageType="0">
        <fpc4:DomainNameSets StorageName="DomainNameSets" StorageType="0">
          <fpc4:DomainNameSet StorageName="{{ storage_name }}" StorageType="1">
            <fpc4:DomainNameStrings>
              {% for value in values %}
              <fpc4:Str dt:dt="string">{{ value }}</fpc4:Str>
              {% endfor %}
            </fpc4:DomainNameStrings>
            <fpc4:Name dt:dt="string">proxywatch</fpc4:Name>
          </fpc4:DomainNameSet>
        </fpc4:DomainNameSets>
      </fpc4:RuleElements>
    </fpc4:Array>
  </fpc4:Arrays>
</fpc4:Root>
